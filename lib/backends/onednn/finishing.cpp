#include "backends/onednn/finishing.hpp"

#include <utility>

#include "work/onnx/passes.hpp"

namespace triroute::onednn {

Finishing finishing_of(const nn::Graph& graph, const nn::Node& convolution) {
  Finishing finishing{.rest = convolution.epilogue};
  std::span<const nn::Fused>& steps = finishing.rest;
  const auto next_is = [&](nn::Function function) { return !steps.empty() && steps.front().map.function == function; };
  const auto take = [&] { return std::exchange(steps, steps.subspan(1)).front(); };
  if (nn::has_bias(graph, convolution)) finishing.bias = take().operand;
  if (next_is(nn::Function::add) && graph.shape(*steps.front().operand) == graph.shape(convolution.output))
    finishing.addend = take().operand;
  if (next_is(nn::Function::relu)) {
    const float slope = take().map.alpha;
    (slope == 0 ? finishing.activation.low : finishing.activation.slope) = slope;
  } else if (next_is(nn::Function::clip)) {
    const nn::Map bounds = take().map;
    finishing.activation = {.low = bounds.alpha, .high = bounds.beta};
  }
  return finishing;
}

}  // namespace triroute::onednn
