#include "work/onnx/evaluate.hpp"
#include "work/onnx/passes.hpp"

namespace triroute::nn {
namespace {

/// A larger constant is made when the model runs, under the run's limit on memory.
constexpr std::size_t kLargestFolded = std::size_t{1} << 30;
/// The same for one that is spread from fewer numbers, which a tiny model can ask for.
constexpr std::size_t kLargestSpread = 64 << 20;

}  // namespace

bool fold(Graph& graph, const Node& node) {
  Value& result = graph.values[node.output];
  if (!can_evaluate(node.operation) || !node.epilogue.empty() || result.type.byte_size() > kLargestFolded) return false;
  std::vector<View> inputs;
  std::int64_t given = 0;
  for (const ValueId id : node.inputs) {
    if (!graph.values[id].constant) return false;
    inputs.push_back(View::of(*graph.values[id].constant));
    given += element_count(graph.shape(id));
  }
  if (element_count(result.type.shape) > given && result.type.byte_size() > kLargestSpread) return false;
  const Tensor elements = Tensor::allocate(result.type.dtype, result.type.shape);
  evaluate(node.operation, inputs, View::of(elements));
  result.constant = elements;
  return true;
}

void fold_constants(Graph& graph) {
  std::vector<int> readers = graph.readers();
  for (const ValueId id : graph.inputs) ++readers[id];
  for (Node& node : std::exchange(graph.nodes, {})) {
    if (!graph.values[node.output].constant && !fold(graph, node)) {
      graph.nodes.push_back(std::move(node));
      continue;
    }
    for (const ValueId id : node.inputs) {
      if (--readers[id] == 0) graph.values[id].constant.reset();
    }
  }
}

}  // namespace triroute::nn
