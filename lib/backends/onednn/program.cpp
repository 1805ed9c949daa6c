#include "backends/onednn/program.hpp"

#include <algorithm>
#include <cstring>

#include "backends/onednn/compiled_model.hpp"
#include "backends/onednn/library.hpp"

namespace triroute::onednn {
namespace {

/// The positions in a chunk of items that one plan runs.
struct Group {
  std::shared_ptr<Variant> variant;
  std::vector<std::size_t> members;
};

class ModelLane : public Lane {
 public:
  ModelLane(CompiledModel& model, const ProgramOptions& options) : model_(model), options_(options) {}

  ChunkResult run(const Chunk& chunk) override {
    use_threads(options_.threads);
    ChunkResult result{.items = std::vector<Item>(chunk.items.size())};
    for (std::size_t i = 0; i < chunk.items.size(); ++i) result.items[i].geometry = chunk.items[i].geometry;
    try {
      const std::vector<Group> groups = group_by_type(chunk, result);
      for (const Group& group : groups) {
        const std::int64_t alone = run_group(group, chunk, result);
        if (groups.size() > 1 && group.variant->batch > 1) result.divergent += alone;
      }
    } catch (const dnnl::error& error) {
      throw Error("oneDNN: {}", error.what());
    }
    return result;
  }

 private:
  std::vector<Group> group_by_type(const Chunk& chunk, ChunkResult& result) {
    std::vector<Group> groups;
    for (std::size_t i = 0; i < chunk.items.size(); ++i) {
      const std::vector<Tensor>& item = chunk.items[i].tensors;
      auto group =
          std::find_if(groups.begin(), groups.end(), [&](const Group& one) { return one.variant->suits(item); });
      try {
        if (group == groups.end()) group = groups.insert(group, {model_.variant_for(item, result.one_off_time)});
        group->members.push_back(i);
      } catch (const Failure& failure) {
        result.items[i].error = failure.what();
      }
    }
    return groups;
  }

  /// Returns how many items ran one at a time.
  std::int64_t run_group(const Group& group, const Chunk& chunk, ChunkResult& result) {
    const auto batch = static_cast<std::size_t>(group.variant->batch);
    std::int64_t alone = 0;
    for (std::span<const std::size_t> left = group.members; !left.empty();) {
      const auto members = left.first(std::min(batch, left.size()));
      left = left.subspan(members.size());
      // A batch that is nearly full is filled up with copies. One that fails is redone singly, to find the item at
      // fault.
      const bool together = batch > 1 && 4 * members.size() > 3 * batch;
      if (together && !attempt(*group.variant, batch, members, chunk, result)) continue;
      for (const std::size_t& member : members) {
        result.items[member].error = attempt(*group.variant, 1, {&member, 1}, chunk, result).value_or("");
        ++alone;
      }
    }
    return alone;
  }

  /// Returns what went wrong, if anything.
  std::optional<std::string> attempt(Variant& variant, std::size_t batch, std::span<const std::size_t> members,
                                     const Chunk& chunk, ChunkResult& result) {
    try {
      const Plan& plan = model_.plan_for(variant, batch > 1, result.one_off_time);
      reserve(plan.memory_size);
      const Frame frame{memory_.data(), plan.offsets, stream_};
      for (std::size_t slot = 0; slot < batch; ++slot) {
        put_inputs(plan, frame, slot, chunk.items[members[std::min(slot, members.size() - 1)]]);
      }
      for (const Step& step : plan.steps) step.run(frame);
      for (std::size_t slot = 0; slot < members.size(); ++slot) {
        result.items[members[slot]].tensors = take_results(variant, plan, frame, slot);
      }
      return std::nullopt;
    } catch (const Failure& failure) {
      return failure.what();
    }
  }

  void reserve(std::size_t size) {
    if (size > options_.memory_limit) {
      throw Error("the model needs {} bytes for this item, and --memory allows {}", size, options_.memory_limit);
    }
    if (size <= memory_.size()) return;
    memory_ = {};
    memory_ = Bytes::allocate_huge(size);
  }

  static void put_inputs(const Plan& plan, const Frame& frame, std::size_t slot, const Item& item) {
    for (std::size_t i = 0; i < plan.inputs.size(); ++i) {
      const Bytes& bytes = item.tensors[i].bytes;
      if (plan.inputs[i].buffer >= 0)
        std::memcpy(frame.address(plan.inputs[i]) + slot * bytes.size(), bytes.data(), bytes.size());
    }
  }

  static std::vector<Tensor> take_results(const Variant& variant, const Plan& plan, const Frame& frame,
                                          std::size_t slot) {
    std::vector<Tensor> results;
    results.reserve(plan.outputs.size());
    for (std::size_t i = 0; i < plan.outputs.size(); ++i) {
      const Bytes& bytes =
          results.emplace_back(Tensor::allocate(variant.results[i].dtype, variant.results[i].shape)).bytes;
      std::copy_n(frame.address(plan.outputs[i]) + slot * bytes.size(), bytes.size(), bytes.data());
    }
    return results;
  }

  CompiledModel& model_;
  const ProgramOptions& options_;
  dnnl::stream stream_{engine()};
  Bytes memory_;
};

class ModelProgram : public Program {
 public:
  ModelProgram(const InferWork& work, const ProgramOptions& options, std::int64_t items_per_lane, WeightStore& store)
      : options_(options), model_(work, options_, items_per_lane, store) {}

  std::unique_ptr<Lane> open_lane(int /*index*/) override { return std::make_unique<ModelLane>(model_, options_); }

 private:
  ProgramOptions options_;
  CompiledModel model_;
};

}  // namespace

std::unique_ptr<Program> make_program(const InferWork& work, const ProgramOptions& options, std::int64_t items_per_lane,
                                      WeightStore& store) {
  return std::make_unique<ModelProgram>(work, options, items_per_lane, store);
}

}  // namespace triroute::onednn
