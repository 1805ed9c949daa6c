#include <algorithm>

#include "work/onnx/layout.hpp"
#include "work/onnx/passes.hpp"
#include "work/onnx/signature.hpp"

namespace triroute::nn {

double operations_in(const Graph& graph, const Node& node) {
  const auto count = [&](ValueId id) { return static_cast<double>(element_count(graph.shape(id))); };
  if (node.as<MatMul>()) return 2 * count(node.output) * graph.shape(node.inputs[0]).back();
  if (const Conv* conv = node.as<Conv>()) {
    return 2 * count(conv->transposed ? node.inputs[0] : node.output) * count(node.inputs[1]) /
           graph.shape(node.inputs[1])[0];
  }
  return count(node.as<Pool>() || node.as<Reduce>() ? node.inputs[0] : node.output);
}

const Node* heaviest_node(const Graph& graph) {
  if (graph.nodes.empty()) return nullptr;
  return &*std::ranges::max_element(graph.nodes, {}, [&](const Node& node) { return operations_in(graph, node); });
}

Demand demand_of(const Graph& graph) {
  const auto bytes = [&](ValueId id) { return static_cast<double>(graph.values[id].type.byte_size()); };
  Demand demand{.results = result_types(graph), .launches = 0};
  for (const Node& node : graph.nodes) {
    if (view_through(node.operation, Layout::row_major(graph.shape(node.inputs[0])), graph.shape(node.output)))
      continue;
    demand.operations += operations_in(graph, node);
    ++demand.launches;
  }
  for (const Value& value : graph.values) {
    if (value.constant) demand.resident_bytes += static_cast<double>(value.constant->bytes.size());
  }
  for (const ValueId id : graph.inputs) demand.memory_bytes += bytes(id);
  for (const ValueId id : graph.outputs) demand.memory_bytes += bytes(id);
  return demand;
}

}  // namespace triroute::nn
