#include <algorithm>

#include "work/onnx/passes.hpp"

namespace triroute::nn {

std::vector<bool> narrow_values(const Graph& graph, bool (*multiplies_narrow)(const Node&)) {
  std::vector<bool> narrow(graph.values.size(), true);
  for (const ValueId id : graph.outputs) narrow[id] = false;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const bool multiplies = multiplies_narrow(*node);
    const bool passes_on =
        node->as<Reshape>() || node->as<Transpose>() || node->as<Slice>() || node->as<Concat>() || node->as<Pool>();
    for (const ValueId id : node->reads()) {
      const bool is_factor = multiplies && std::count(node->inputs.begin(), node->inputs.end(), id) > 0;
      if (!is_factor && !((multiplies || passes_on) && narrow[node->output])) narrow[id] = false;
    }
  }
  return narrow;
}

}  // namespace triroute::nn
