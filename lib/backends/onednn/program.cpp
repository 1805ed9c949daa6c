#include "backends/onednn/program.hpp"

#include <atomic>

#include "backends/onednn/lowering.hpp"
#include "backends/onednn/sizing.hpp"
#include "core/clock.hpp"
#include "work/onnx/translate.hpp"
#include "work/onnx/variants.hpp"

namespace triroute::onednn {
namespace {

struct CompiledPlan : nn::Executable {
  explicit CompiledPlan(Plan lowered) : plan(std::move(lowered)) {}

  /// Each lane that comes takes the weights that no other has begun. Returns the time that this took.
  double fill_weights() const {
    if (is_filled) return 0;
    const double start = steady_seconds();
    for (const bool waits : {false, true}) {
      for (const auto& weights : plan.to_fill) weights->fill(waits);
    }
    is_filled = true;
    return steady_seconds() - start;
  }

  Plan plan;
  mutable std::atomic<bool> is_filled = false;
};

class ModelLane : public Lane {
 public:
  ModelLane(nn::Variants& variants, const ProgramOptions& options) : variants_(variants), options_(options) {}

  ChunkResult run(const Chunk& chunk) override {
    use_threads(options_.threads);
    try {
      double filling = 0;
      nn::BatchedRun done = variants_.run(chunk.items, [&](nn::Batch& batch) {
        const auto& compiled = static_cast<const CompiledPlan&>(batch.executable);
        filling += compiled.fill_weights();
        launch(compiled.plan, batch);
      });
      return {.items = std::move(done.items), .one_off_time = done.compile_time + filling, .divergent = done.divergent};
    } catch (const dnnl::error& error) {
      throw Error("oneDNN: {}", error.what());
    }
  }

 private:
  void launch(const Plan& plan, nn::Batch& batch) {
    reserve(plan.memory_size);
    const Frame frame{memory_.data(), plan.offsets, stream_};
    for (std::size_t i = 0; i < plan.inputs.size(); ++i) {
      if (plan.inputs[i].buffer >= 0) batch.copy_inputs(i, frame.address(plan.inputs[i]));
    }
    for (const Step& step : plan.steps) step.run(frame);
    for (const Placed& output : plan.outputs) batch.take_output(frame.address(output));
  }

  void reserve(std::size_t size) {
    if (size > options_.memory_limit) {
      throw Error("the model needs {} bytes for this item, and --memory allows {}", size, options_.memory_limit);
    }
    if (size <= memory_.size()) return;
    memory_ = {};
    memory_ = Bytes::allocate_huge(size);
  }

  nn::Variants& variants_;
  const ProgramOptions& options_;
  dnnl::stream stream_{engine()};
  Bytes memory_;
};

class ModelProgram : public Program, nn::Compiler {
 public:
  ModelProgram(const InferWork& work, const ProgramOptions& options, std::int64_t items_per_lane, WeightStore& store)
      : work_(work),
        options_(options),
        manner_{options.precision, options.few_items || are_few(items_per_lane), options.few_items},
        items_per_lane_(options.one_at_a_time ? 1 : items_per_lane),
        store_(store) {}

  std::unique_ptr<Lane> open_lane(int /*index*/) override { return std::make_unique<ModelLane>(variants_, options_); }

 private:
  nn::Graph graph_for(std::span<const Tensor> item) const override { return nn::graph_for(work_, item); }

  std::int64_t best_batch(const nn::Graph& single) const override {
    return items_per_lane_ > 1 ? onednn::best_batch(single, items_per_lane_) : 1;
  }
  /// Each batch size has primitives of its own, which take long to make.
  std::int64_t smaller_batch(std::int64_t /*batch*/) const override { return 1; }

  std::unique_ptr<nn::Executable> compile(nn::Graph graph) override {
    return std::make_unique<CompiledPlan>(lower(std::move(graph), manner_, store_));
  }

  const InferWork& work_;
  ProgramOptions options_;
  Manner manner_;
  std::int64_t items_per_lane_;
  WeightStore& store_;
  nn::Variants variants_{*this};
};

}  // namespace

std::unique_ptr<Program> make_program(const InferWork& work, const ProgramOptions& options, std::int64_t items_per_lane,
                                      WeightStore& store) {
  return std::make_unique<ModelProgram>(work, options, items_per_lane, store);
}

}  // namespace triroute::onednn
