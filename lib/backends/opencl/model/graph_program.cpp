#include "backends/opencl/model/graph_program.hpp"

#include "backends/opencl/model/graph_lane.hpp"
#include "backends/opencl/model/graph_work.hpp"
#include "backends/opencl/program_on_units.hpp"
#include "work/onnx/model.hpp"

namespace triroute::opencl {
namespace model {
namespace {

struct Order {
  const Work& work;
  const Limits& limits;
};

class GraphOnUnit final : nn::Compiler {
 public:
  GraphOnUnit(const Unit& unit, const Order& order, const ProgramOptions& options)
      : work_(order.work),
        limits_(order.limits),
        precision_(options.precision),
        items_(options.one_at_a_time ? 1 : work_.items),
        resident_(unit, limits_.library),
        variants_(*this, options.shared_inputs) {
    // Now, so that compiling counts as set-up, and against no item's `timeout`.
    try {
      if (const auto seen = preview_typical(work_, precision_, limits_, options.shared_inputs))
        resident_.compile(seen->plan);
    } catch (const DeviceFailure& failure) {
      throw Error("{}", failure.what());
    }
  }

  const Unit& unit() const { return resident_.unit(); }
  nn::Variants& variants() { return variants_; }

 private:
  nn::Graph graph_for(std::span<const Tensor> item) const override { return graph_of(work_, precision_, item); }
  std::int64_t best_batch(const nn::Graph& single) const override { return model::best_batch(single, limits_, items_); }
  /// Kernels and weights serve every size of batch, so one more plan costs little.
  std::int64_t smaller_batch(std::int64_t batch) const override { return batch / 2; }

  std::unique_ptr<nn::Executable> compile(nn::Graph graph) override {
    Plan plan = plan_of(graph, work_, precision_, limits_);
    if (plan.refused.empty()) return resident_.load(std::move(plan));
    const auto& [origins, reason] = plan.refused.front();
    throw Refusal("{}: {}", name_of_node(origins), reason);
  }

  std::string name_of_node(const std::vector<int>& origins) const {
    const auto* infer = std::get_if<InferWork>(&work_.action);
    if (infer == nullptr || origins.empty()) return std::string(name_of(work_.kind()));
    const nn::OnnxNode& node = infer->model->graph.nodes[origins.front()];
    return fmt::format("the model's {} node \"{}\"", node.type, node.name);
  }

  const Work& work_;
  Limits limits_;
  Precision precision_;
  std::int64_t items_;
  Resident resident_;
  nn::Variants variants_;
};

struct LaneOnUnit final : GraphLane {
  LaneOnUnit(GraphOnUnit& built, const ProgramOptions& options) : GraphLane(built.unit(), built.variants(), options) {}
};

}  // namespace
}  // namespace model

std::unique_ptr<Program> make_graph_program(std::span<const Unit> units, const model::Limits& limits, const Work& work,
                                            const ProgramOptions& options) {
  return std::make_unique<ProgramOnUnits<model::GraphOnUnit, model::LaneOnUnit>>(units, model::Order{work, limits},
                                                                                 options);
}

std::vector<std::string> vet_graph_work(const Unit& unit, const model::Limits& limits) try {
  model::make_gemm(unit, limits.library);
  return {};
} catch (const model::DeviceFailure& failure) {
  return {failure.what()};
}

}  // namespace triroute::opencl
