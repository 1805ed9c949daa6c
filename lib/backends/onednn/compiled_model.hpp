// A model's plans, made when an item first needs them and shared by all lanes.
#pragma once

#include <list>
#include <mutex>

#include "backends/onednn/plan.hpp"
#include "device/backend.hpp"
#include "work/infer.hpp"
#include "work/precision.hpp"

namespace triroute::onednn {

class WeightStore;

/// The model for one type of item.
struct Variant {
  std::vector<Tensor> inputs;  ///< as items give them; with elements only where shapes depend on those
  std::vector<TensorType> results;
  std::int64_t batch = 1;

  bool suits(std::span<const Tensor> item) const;

 private:
  friend class CompiledModel;
  std::mutex mutex_;
  std::array<std::optional<Plan>, 2> plans_;  ///< for one item, and for a batch
};

/// Both calls throw Failure where the item cannot be run, and add any time spent on compiling to `compile_time`.
class CompiledModel {
 public:
  CompiledModel(const InferWork& work, const ProgramOptions& options, std::int64_t items_per_lane, WeightStore& store)
      : work_(work), options_(options), items_per_lane_(options.one_at_a_time ? 1 : items_per_lane), store_(store) {}

  std::shared_ptr<Variant> variant_for(std::span<const Tensor> item, double& compile_time);
  const Plan& plan_for(Variant& variant, bool batched, double& compile_time);

 private:
  nn::Graph graph_for(std::span<const Tensor> item) const;
  std::shared_ptr<Variant> find(std::span<const Tensor> item);

  const InferWork& work_;
  const ProgramOptions& options_;
  std::int64_t items_per_lane_;
  WeightStore& store_;
  std::mutex mutex_;
  std::list<std::shared_ptr<Variant>> variants_;  ///< the most recently used first
};

}  // namespace triroute::onednn
