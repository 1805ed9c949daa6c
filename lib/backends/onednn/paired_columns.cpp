#include "backends/onednn/paired_columns.hpp"

#include <algorithm>

#include "core/range.hpp"
#include "work/onnx/passes.hpp"

namespace triroute::onednn {
namespace {

constexpr std::int64_t kHalfAVector = 8;

}  // namespace

std::optional<PairedColumns> PairedColumns::of(const nn::Graph& graph, const nn::Node& node) {
  const nn::Conv& conv = *node.as<nn::Conv>();
  const nn::Window& window = conv.window;
  const Shape& data = graph.shape(node.inputs[0]);
  const Shape& result = graph.shape(node.output);
  const bool has_bias = nn::has_bias(graph, node);
  const bool plain = conv.groups == 1 && !conv.transposed && window.strides.back() == 1 &&
                     window.dilations.back() == 1 &&
                     std::max(window.pad_before.back(), window.pad_after.back()) < window.kernel.back();
  const bool fixed = graph.dtype(node.inputs[0]) == DType::f32 && graph.values[node.inputs[1]].constant &&
                     (!has_bias || graph.values[*node.epilogue[0].operand].constant);
  const bool reads_more = std::any_of(node.epilogue.begin() + (has_bias ? 1 : 0), node.epilogue.end(),
                                      [](const nn::Fused& step) { return step.operand.has_value(); });
  if (!plain || !fixed || reads_more || result[1] > kHalfAVector || window.kernel.back() < 3 || data.back() % 2 != 0 ||
      result.back() % 2 != 0)
    return std::nullopt;

  PairedColumns pairs;
  pairs.paired_ = conv;
  pairs.padding_ = window.pad_before.back();
  nn::Window& paired = pairs.paired_.window;
  paired.pad_before.back() = divide_up(pairs.padding_, 2);
  paired.kernel.back() = paired.pad_before.back() + (window.kernel.back() - pairs.padding_) / 2 + 1;
  paired.pad_after.back() = (result.back() - data.back()) / 2 + paired.kernel.back() - 1 - paired.pad_before.back();
  return pairs;
}

Shape PairedColumns::weights_shape(Shape original) const {
  original[0] *= 2;
  original[1] *= 2;
  original.back() = paired_.window.kernel.back();
  return original;
}

Bytes PairedColumns::weights(const Tensor& original) const {
  const Tensor paired = Tensor::allocate(DType::f32, weights_shape(original.shape));
  const std::int64_t outputs = original.shape[0];
  const std::int64_t inputs = original.shape[1];
  const std::int64_t width = original.shape.back();
  const std::int64_t rows = element_count(original.shape) / (outputs * inputs * width);
  float* next = paired.elements<float>().data();
  for (std::int64_t output = 0; output < 2 * outputs; ++output) {
    for (std::int64_t input = 0; input < 2 * inputs; ++input) {
      for (std::int64_t row = 0; row < rows; ++row) {
        for (std::int64_t tap = 0; tap < paired.shape.back(); ++tap) {
          const std::int64_t column =
              2 * (tap - paired_.window.pad_before.back()) + input / inputs - output / outputs + padding_;
          const std::int64_t start = ((output % outputs * inputs + input % inputs) * rows + row) * width;
          *next++ = column >= 0 && column < width ? original.elements<float>()[start + column] : 0;
        }
      }
    }
  }
  return paired.bytes;
}

Placed PairedColumns::bias(const Placed& original) {
  const std::string once(original.constant.view());
  return {.layout = nn::Layout::row_major({2 * element_count(original.layout.shape)}), .constant = Bytes(once + once)};
}

nn::Layout PairedColumns::layout(const nn::Layout& channels_last) {
  Shape shape = channels_last.shape;
  shape[1] *= 2;
  shape.back() /= 2;
  return nn::Layout::channels_last(shape);
}

}  // namespace triroute::onednn
