#include "backends/opencl/model/graph_work.hpp"

#include <algorithm>
#include <bit>

#include "backends/opencl/inventory.hpp"
#include "backends/opencl/matmul/matmul_graph.hpp"
#include "backends/opencl/model/model_ability.hpp"
#include "work/onnx/passes.hpp"
#include "work/onnx/signature.hpp"
#include "work/onnx/translate.hpp"

namespace triroute::opencl::model {
namespace {

/// About 100 us on a large card, which hides a launch many times over. A processor takes as long for far less.
constexpr double kOperationsPerLaunch = 4e9;
constexpr double kOperationsPerLaunchOnCpu = 2e7;
/// A convolution's unfolded data, and the library's copy of it, are each several times its largest value.
constexpr double kLargestValueBytes = 128 << 20;
constexpr double kLargestValueShareOfMemory = 1.0 / 64;
/// What crosses to the device for a batch is also in flight on the host, and should overlap another's compute.
constexpr double kMostTransferBytes = 32 << 20;
constexpr double kLargestBatch = 1024;
/// So that both lanes have work, and a job can still be shared out.
constexpr double kBatchesInAJob = 4;

}  // namespace

Limits limits_of(const Description& description) {
  return {.group = least_limit(description, "max_work_group_size") >= 256 ? 256U : 64U,
          .largest_buffer = largest_buffer_of(description),
          .memory = least_limit(description, "global_memory"),
          .has_f64 = std::ranges::count(description.precisions, Precision::f64) > 0,
          .is_cpu = description.device.device_class == DeviceClass::cpu,
          .library = description.runtime == kOneDnnRuntime ? Library::onednn : Library::clblast};
}

nn::Graph graph_of(const Work& work, Precision precision, std::span<const Tensor> item) {
  if (const auto* infer = std::get_if<InferWork>(&work.action)) return nn::graph_for(*infer, item);
  return matmul_graph(work, precision, item);
}

std::int64_t best_batch(const nn::Graph& single, const Limits& limits, std::int64_t items) {
  const std::optional<nn::Graph> pair = nn::batched(single, 2);
  if (!pair) return 1;
  const auto bytes_of = [&](nn::ValueId id) {  // nothing, for what the items share
    return static_cast<double>(pair->values[id].type.byte_size() - single.values[id].type.byte_size());
  };
  double largest = 1;
  double transferred = 1;
  for (nn::ValueId id = 0; id < std::ssize(single.values); ++id) largest = std::max(largest, bytes_of(id));
  for (const nn::ValueId id : single.inputs) transferred += bytes_of(id);
  for (const nn::ValueId id : single.outputs) transferred += bytes_of(id);
  const double room = std::min({kLargestValueBytes, static_cast<double>(limits.largest_buffer),
                                kLargestValueShareOfMemory * static_cast<double>(limits.memory)});
  const Demand demand = nn::demand_of(single);
  const double to_repay =
      (limits.is_cpu ? kOperationsPerLaunchOnCpu : kOperationsPerLaunch) * demand.launches / (demand.operations + 1);
  const double batch = std::min({to_repay, room / largest, kMostTransferBytes / transferred, kLargestBatch,
                                 static_cast<double>(items) / kBatchesInAJob});
  return static_cast<std::int64_t>(std::bit_floor(static_cast<unsigned>(std::max(batch, 1.0))));
}

Plan plan_of(nn::Graph& graph, const Work& work, Precision precision, const Limits& limits) {
  nn::fuse(graph, nn::Epilogues::generated);
  // A product's graph says for itself what is rounded.
  return lower(graph, limits, work.kind() == Kind::infer && precision == Precision::f16);
}

Preview preview(nn::Graph single, const Work& work, Precision precision, const Limits& limits,
                std::span<const int> shared_inputs) {
  // What is not an input is taken to be the same for all items.
  const std::vector<nn::ValueId> inputs = std::exchange(single.inputs, {});
  std::vector<nn::ValueId> shared;
  for (int i = 0; i < std::ssize(inputs); ++i)
    (std::ranges::count(shared_inputs, i) > 0 ? shared : single.inputs).push_back(inputs[i]);
  Preview seen{.batch = best_batch(single, limits, work.items)};
  for (const std::int64_t batch : {seen.batch, std::int64_t{1}}) {
    seen.graph = batch > 1 ? nn::batched(single, batch).value() : single;
    seen.graph.inputs.insert(seen.graph.inputs.end(), shared.begin(), shared.end());
    seen.plan = plan_of(seen.graph, work, precision, limits);
    if (seen.plan.refused.empty()) break;
  }
  return seen;
}

std::optional<Preview> preview_typical(const Work& work, Precision precision, const Limits& limits,
                                       std::span<const int> shared_inputs) {
  std::optional<nn::Graph> graph;
  if (const auto* infer = std::get_if<InferWork>(&work.action)) {
    graph = nn::translate_typical(*infer, work.typical_input).graph;
  } else if (work.demand) {
    graph = matmul_graph(work, precision, nn::placeholders(*work.typical_input));
  }
  if (!graph) return std::nullopt;
  return preview(std::move(*graph), work, precision, limits, shared_inputs);
}

bool uses_library(const Plan& plan) {
  return std::ranges::any_of(plan.steps,
                             [](const Step& step) { return std::holds_alternative<Multiplication>(step.action); });
}

}  // namespace triroute::opencl::model
