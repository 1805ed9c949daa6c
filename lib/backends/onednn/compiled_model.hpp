// A model's plans, made when an item first needs them and shared by all lanes.
#pragma once

#include <list>
#include <mutex>

#include "backends/onednn/plan.hpp"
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
  /// With `items_per_lane` at 1, nothing is batched.
  CompiledModel(const InferWork& work, Precision precision, std::int64_t items_per_lane, WeightStore& store)
      : work_(work), precision_(precision), items_per_lane_(items_per_lane), store_(store) {}

  std::shared_ptr<Variant> variant_for(std::span<const Tensor> item, double& compile_time);
  const Plan& plan_for(Variant& variant, bool batched, double& compile_time);

 private:
  nn::Graph graph_for(std::span<const Tensor> item) const;
  std::shared_ptr<Variant> find(std::span<const Tensor> item);

  const InferWork& work_;
  Precision precision_;
  std::int64_t items_per_lane_;
  WeightStore& store_;
  std::mutex mutex_;
  std::list<std::shared_ptr<Variant>> variants_;  ///< the most recently used first
};

}  // namespace triroute::onednn
