#include <algorithm>

#include "work/onnx/passes.hpp"

namespace triroute::nn {

void trim_unpooled_edges(Graph& graph) {
  const std::vector<int> producers = graph.producers(), readers = graph.readers();
  for (const Node& node : graph.nodes) {
    const Pool* pool = node.as<Pool>();
    if (pool == nullptr || producers[node.inputs[0]] < 0 || readers[node.inputs[0]] != 1) continue;
    Node& before = graph.nodes[producers[node.inputs[0]]];
    auto* conv = std::get_if<Conv>(&before.operation);
    const auto fits_any_size = [&](const Fused& step) {
      return !step.operand || graph.is_per_channel(*step.operand, before);
    };
    if (conv == nullptr || conv->transposed || !std::ranges::all_of(before.epilogue, fits_any_size)) continue;
    const Window& window = pool->window;
    for (std::size_t axis = 0; axis < window.kernel.size(); ++axis) {
      if (window.pad_after[axis] != 0) continue;
      std::int64_t& extent = graph.values[before.output].type.shape[axis + 2];
      const std::int64_t read = (graph.shape(node.output)[axis + 2] - 1) * window.strides[axis] + window.reach(axis) -
                                window.pad_before[axis];
      const std::int64_t stride = conv->window.strides[axis];
      const std::int64_t spare = std::min(extent - read, conv->window.pad_after[axis] / stride);
      if (spare <= 0 || read <= 0) continue;
      extent -= spare;
      conv->window.pad_after[axis] -= spare * stride;
    }
  }
}

}  // namespace triroute::nn
