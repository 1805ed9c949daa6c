#include "backends/onednn/compiled_model.hpp"

#include <algorithm>

#include "backends/onednn/lowering.hpp"
#include "backends/onednn/sizing.hpp"
#include "core/clock.hpp"
#include "work/onnx/passes.hpp"
#include "work/onnx/signature.hpp"
#include "work/onnx/translate.hpp"

namespace triroute::onednn {
namespace {

/// Enough for the usual lengths of text, while memory stays flat however many shapes there are.
constexpr std::size_t kMostVariants = 128;

}  // namespace

bool Variant::suits(std::span<const Tensor> item) const {
  return std::equal(inputs.begin(), inputs.end(), item.begin(), item.end(),
                    [](const Tensor& mine, const Tensor& given) {
                      return mine.dtype == given.dtype && mine.shape == given.shape &&
                             (mine.bytes.empty() || mine.bytes.view() == given.bytes.view());
                    });
}

nn::Graph CompiledModel::graph_for(std::span<const Tensor> item) const {
  nn::Translation translation = nn::translate(work_, item);
  nn::require_supported(*work_.model, translation);
  return std::move(translation.graph).value();
}

std::shared_ptr<Variant> CompiledModel::find(std::span<const Tensor> item) {
  const auto found =
      std::find_if(variants_.begin(), variants_.end(), [&](const auto& one) { return one->suits(item); });
  if (found == variants_.end()) return nullptr;
  variants_.splice(variants_.begin(), variants_, found);
  return *found;
}

std::shared_ptr<Variant> CompiledModel::variant_for(std::span<const Tensor> item, double& compile_time) {
  std::unique_lock lock(mutex_);
  if (auto known = find(item)) return known;
  lock.unlock();

  const double start = steady_seconds();
  const nn::Graph graph = graph_for(item);
  auto variant = std::make_shared<Variant>();
  for (std::size_t i = 0; i < item.size(); ++i) {
    const bool is_fixed = graph.values[graph.inputs[i]].constant.has_value();
    variant->inputs.push_back(
        {item[i].dtype, item[i].shape, is_fixed ? Bytes(std::string(item[i].bytes.view())) : Bytes()});
  }
  variant->results = nn::result_types(graph);
  variant->batch = items_per_lane_ > 1 ? best_batch(graph, items_per_lane_) : 1;
  compile_time += steady_seconds() - start;

  lock.lock();
  if (auto made_meanwhile = find(item)) return made_meanwhile;
  if (variants_.size() == kMostVariants) variants_.pop_back();
  return variants_.emplace_front(std::move(variant));
}

const Plan& CompiledModel::plan_for(Variant& variant, bool batched, double& compile_time) {
  const double start = steady_seconds();
  const std::lock_guard lock(variant.mutex_);
  std::optional<Plan>& plan = variant.plans_[batched ? 1 : 0];
  if (!plan) {
    nn::Graph graph = graph_for(variant.inputs);
    if (batched) graph = nn::batched(std::move(graph), variant.batch).value();
    nn::fuse(graph);
    for (nn::Node& node : graph.nodes) {
      // Winograd's weights take four times the room.
      if (auto* conv = std::get_if<nn::Conv>(&node.operation); conv != nullptr && options_.few_items)
        conv->exact = true;
    }
    plan = lower(graph, options_.precision, store_);
  }
  compile_time += steady_seconds() - start;
  return *plan;
}

}  // namespace triroute::onednn
