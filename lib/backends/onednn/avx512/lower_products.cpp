#if defined(__x86_64__)
#include <omp.h>

#include "backends/onednn/avx512/convolution.hpp"
#include "backends/onednn/avx512/lowering.hpp"
#include "backends/onednn/finishing.hpp"
#include "backends/onednn/lowering.hpp"
#include "backends/onednn/paired_columns.hpp"
#include "work/onnx/passes.hpp"

namespace triroute::onednn::avx512 {
namespace {

/// Rounding a patch is repaid where it is long, and many outputs share it.
bool suits_fixed_point(const nn::Conv& conv, std::int64_t outputs, std::int64_t depth) {
  const bool panels_are_mostly_full = 8 * outputs >= 7 * divide_up(outputs, kFixedPanel) * kFixedPanel;
  return conv.groups == 1 && !conv.exact && panels_are_mostly_full && outputs >= 64 && outputs * depth >= 8192 &&
         depth >= 64 && depth <= kDeepestFixed;
}

/// oneDNN takes far longer to pack these than to use them once, and waits for them to come from memory.
bool is_mostly_weights(const nn::Graph& graph, const nn::Node& node) {
  const Shape& weights = graph.shape(node.inputs[1]);
  return element_count(weights) >= 1 << 17 && nn::extent_of(graph.shape(node.output), 2, 4) <= 1024;
}

/// oneDNN's loops are over one group's channels, and are slow where those are few, or end in a part of a vector.
bool has_short_loops(const nn::Conv& conv, std::int64_t outputs, std::int64_t channels) {
  return conv.groups == 1 ? channels <= 4 : outputs / conv.groups >= kFloats / 2;
}

Placed as_image(const Placed& placed, const Shape& shape) {
  nn::Layout layout = nn::Layout::channels_last(shape);
  layout.offset = placed.layout.offset;
  return placed.with(layout);
}

/// Channels-last, and with as much padding as `result` reaches into.
Placed padded_image(Assembler& assembler, const Placed& data, const nn::Window& window, const Shape& result) {
  Shape shape = data.layout.shape;
  for (const std::size_t axis : {0, 1}) {
    shape[axis + 2] = std::max(shape[axis + 2] + window.pad_before[axis],
                               (result[axis + 2] - 1) * window.strides[axis] + window.reach(axis));
  }
  if (shape == data.layout.shape && data.layout.steps_like(nn::Layout::channels_last(shape)))
    return as_image(data, shape);
  return assembler.padded(data, {0, 0, window.pad_before[0], window.pad_before[1]}, shape);
}

}  // namespace

std::optional<std::string> implementation_for(const nn::Graph& graph, const nn::Node& node, Precision precision) {
  const nn::Conv& conv = *node.as<nn::Conv>();
  const Shape& weights = graph.shape(node.inputs[1]);
  if (!has_avx512() || conv.transposed || weights.size() != 4 || graph.dtype(node.inputs[0]) != DType::f32 ||
      !graph.values[node.inputs[1]].constant || nn::extent_of(graph.shape(node.output), 2, 4) < 7) {
    return std::nullopt;
  }
  if (has_fixed_point(precision) && suits_fixed_point(conv, weights[0], nn::extent_of(weights, 1, 4)))
    return kFixedPoint;
  if (precision == Precision::f32 &&
      (has_short_loops(conv, weights[0], weights[1]) || (conv.groups == 1 && is_mostly_weights(graph, node)))) {
    return kFloatingPoint;
  }
  return std::nullopt;
}

std::optional<Placed> lower_convolution(Assembler& assembler, const nn::Node& node) {
  const nn::Graph& graph = assembler.graph();
  const auto implementation = implementation_for(graph, node, assembler.manner().precision);
  if (!implementation) return std::nullopt;
  const Weights kind = *implementation == kFixedPoint                                   ? Weights::fixed_point
                       : assembler.manner().few_items && is_mostly_weights(graph, node) ? Weights::packed_in_passing
                                                                                        : Weights::packed;
  const Finishing finishing = finishing_of(graph, node);
  const Placed form{DType::f32, nn::Layout::channels_last(graph.shape(node.output)),
                    kind == Weights::fixed_point && finishing.rest.empty() && assembler.prefers_narrow(node.output)};
  Convolution::Operands operands{
      .data = assembler.at(node.inputs[0]), .activation = finishing.activation, .weights = {graph, node}};
  if (finishing.bias) operands.bias = assembler.at(*finishing.bias);
  if (finishing.addend) operands.addend = assembler.require(*finishing.addend, form);
  const bool in_place = finishing.addend && assembler.can_overwrite(node, *finishing.addend, form);
  const Placed result = operands.result = in_place ? *operands.addend : assembler.allocate(form);

  nn::Conv conv = *node.as<nn::Conv>();
  if (const auto pairs = PairedColumns::of(graph, node)) {
    const Placed data = assembler.require(node.inputs[0], nn::Layout::channels_last(graph.shape(node.inputs[0])));
    conv = pairs->conv();
    operands.data = as_image(data, PairedColumns::layout(data.layout).shape);
    operands.result = result.with(PairedColumns::layout(result.layout));
    operands.weights.stored = {DType::f32, pairs->weights_shape(operands.weights.stored.shape),
                               pairs->weights(nn::weights_of(graph, node))};
    operands.weights.factors.reset();
    if (operands.bias) operands.bias = PairedColumns::bias(*operands.bias);
  }
  operands.data = padded_image(assembler, operands.data, conv.window, operands.result.layout.shape);

  Step step{.implementation = *implementation,
            .buffers = {operands.data.buffer, result.buffer, operands.addend.value_or(Placed{}).buffer}};
  const std::string format =
      fmt::format("{} {} {}", *implementation, to_string(operands.weights.stored.shape), conv.groups);
  const auto convolution = std::make_shared<const Convolution>(conv, kind, std::move(operands));
  const auto packed = convolution->packed_size() == 0
                          ? std::make_shared<const PackedWeights>()
                          : assembler.arranged(node, format, convolution->packed_size(),
                                               [=](std::byte* memory) { convolution->pack(memory); });
  const Placed scratch =
      assembler.allocate({DType::u8, nn::Layout::row_major({omp_get_max_threads() * convolution->scratch_size()})});
  step.buffers.push_back(scratch.buffer);
  step.run = [=](const Frame& frame) { convolution->run(frame, packed->storage.data(), frame.address(scratch)); };
  assembler.add(std::move(step));
  return lower_epilogue(assembler, node, result, finishing.rest);
}

}  // namespace triroute::onednn::avx512
#endif
