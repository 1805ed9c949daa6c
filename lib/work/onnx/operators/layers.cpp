#include <algorithm>

#include "work/onnx/operators/operators.hpp"

namespace triroute::nn {
namespace {

Shape spatial(Term x) {
  if (x.rank() < 3 || x.rank() > 5) throw Refusal("it runs on 1 to 3 spatial axes, not on {}", to_string(x.shape()));
  return {x.shape().begin() + 2, x.shape().end()};
}

/// Amounts for the spatial axes, as amounts for all.
Shape after_channels(Shape amounts) {
  amounts.insert(amounts.begin(), 2, 0);
  return amounts;
}

Shape checked(Shape numbers, std::string_view name, std::size_t count, std::int64_t least) {
  const auto fits = [&](std::int64_t number) { return number >= least && number <= INT32_MAX; };
  if (numbers.size() != count || !std::all_of(numbers.begin(), numbers.end(), fits)) {
    throw Invalid("expected {} numbers from {} up as its {}, found {}", count, least, name, to_string(numbers));
  }
  return numbers;
}

Shape read_amounts(const Call& call, std::string_view name, std::size_t count, std::int64_t least) {
  return checked(call.integers(name, Shape(count, least)), name, count, least);
}

std::string_view padding_rule(const Call& call) {
  return call.choice("auto_pad", {"NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER"});
}

void share_padding(Window& window, std::size_t axis, std::int64_t total, std::string_view rule) {
  const std::int64_t lesser_half = total >> 1;
  window.pad_before[axis] = rule == "SAME_UPPER" ? lesser_half : total - lesser_half;
  window.pad_after[axis] = total - window.pad_before[axis];
}

Window read_window(const Call& call, const Shape& extents, const Shape& kernel) {
  const std::size_t rank = extents.size();
  const Shape pads = read_amounts(call, "pads", 2 * rank, 0);
  const auto middle = pads.begin() + std::ssize(extents);
  Window window{checked(kernel, "kernel", rank, 1),
                read_amounts(call, "strides", rank, 1),
                read_amounts(call, "dilations", rank, 1),
                {pads.begin(), middle},
                {middle, pads.end()}};
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (kernel[axis] == 1) window.dilations[axis] = 1;  // it has no effect, and libraries trip over it
  }
  const std::string_view rule = padding_rule(call);
  for (std::size_t axis = 0; axis < rank && rule.starts_with("SAME"); ++axis) {
    const std::int64_t last_start = (extents[axis] - 1) / window.strides[axis] * window.strides[axis];
    share_padding(window, axis, std::max<std::int64_t>(last_start + window.reach(axis) - extents[axis], 0), rule);
  }
  return window;
}

Term with_bias(Call& call, Term y) {
  const auto bias = call.optional(2);
  return bias ? y + along(*bias, 1, y.rank()) : y;
}

Terms convolution(Call& call) {
  const auto on_bytes = convolve_as_integers(call, call[0], call[1]);
  return with_bias(call, on_bytes ? *on_bytes : convolve(call[0], call[1], read_convolution(call, call[0], call[1])));
}

Terms transposed_convolution(Call& call) {
  const Shape extents = spatial(call[0]);
  Conv how = read_convolution(call, call[0], call[1]);
  how.transposed = true;
  Window& window = how.window;
  const std::string_view rule = padding_rule(call);
  const Shape extra = read_amounts(call, "output_padding", extents.size(), 0);
  const Shape wanted = read_amounts(call, "output_shape", extents.size(), 1);
  // Negative padding asks for positions that no input reaches: those are zeros after the result.
  Shape zeros_after(extents.size());
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const std::int64_t full = (extents[axis] - 1) * window.strides[axis] + window.reach(axis) + extra[axis];
    if (call.has("output_shape") || rule.starts_with("SAME")) {
      const std::int64_t excess =
          full - (call.has("output_shape") ? wanted[axis] : extents[axis] * window.strides[axis]);
      if (excess < 0 && !call.has("output_shape")) throw Refusal("auto_pad is ambiguous with a stride past the kernel");
      share_padding(window, axis, std::max<std::int64_t>(excess, 0), rule);
      window.pad_after[axis] += std::min<std::int64_t>(excess, 0);
    }
    window.pad_after[axis] -= extra[axis];
    zeros_after[axis] = std::max<std::int64_t>(-window.pad_after[axis], 0);
    window.pad_after[axis] += zeros_after[axis];
  }
  const Term y = convolve(call[0], call[1], how);
  return with_bias(call, pad(y, Shape(y.rank()), after_channels(zeros_after), y.like(0)));
}

/// The further padding that lets a last, partial window count, provided that it starts before the data ends.
Shape padding_to_round_up(const Window& window, const Shape& extents) {
  Shape extra(extents.size());
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const std::int64_t data_end = window.pad_before[axis] + extents[axis];
    const std::int64_t span = data_end + window.pad_after[axis] - window.reach(axis);
    const std::int64_t last_start = (span + window.strides[axis] - 1) / window.strides[axis] * window.strides[axis];
    if (last_start < data_end) extra[axis] = std::max<std::int64_t>(last_start - span, 0);
  }
  return extra;
}

Term pooling(Call& call, Pool::Kind kind) {
  Term x = call[0];
  Pool how{kind, read_window(call, spatial(x), call.integers("kernel_shape"))};
  Window& window = how.window;
  const Shape none(window.kernel.size());
  const Shape extra = call.flag("ceil_mode") ? padding_to_round_up(window, spatial(x)) : none;
  if (kind == Pool::Kind::mean_with_padding && extra != none) {
    // The model's own padding counts towards the mean, and the extra does not.
    x = pad(x, after_channels(window.pad_before), after_channels(window.pad_after), x.like(0));
    window.pad_before = window.pad_after = none;
    how.kind = Pool::Kind::mean;
  }
  for (std::size_t axis = 0; axis < extra.size(); ++axis) window.pad_after[axis] += extra[axis];
  return pool(x, how);
}

Terms average_pooling(Call& call) {
  return pooling(call, call.flag("count_include_pad") ? Pool::Kind::mean_with_padding : Pool::Kind::mean);
}

Term global_pooling(Term x, Pool::Kind kind) {
  const Shape extents = spatial(x);
  const Shape ones(extents.size(), 1);
  const Shape zeros(extents.size(), 0);
  return pool(x, {kind, {extents, ones, ones, zeros, zeros}});
}

Term multiply(Term a, Term b, bool transposed) {
  const auto on_bytes = multiply_as_integers(a, b, transposed);
  return on_bytes ? *on_bytes : matmul(a, b, {transposed});
}

Terms general_product(Call& call) {
  if (call[0].rank() != 2 || call[1].rank() != 2) {
    throw Invalid("expected two matrices, found {} and {}", to_string(call[0].shape()), to_string(call[1].shape()));
  }
  const auto scaled = [&](Term x, std::string_view factor) {
    return call.real(factor, 1) == 1 ? x : x * x.like(call.real(factor));
  };
  const Term a = call.flag("transA") ? transpose(call[0], {1, 0}) : call[0];
  const Term product = scaled(multiply(a, call[1], call.flag("transB")), "alpha");
  const auto addend = call.optional(2);
  return addend && call.real("beta", 1) != 0 ? product + scaled(*addend, "beta") : product;
}

constexpr Operator kLayerOperators[] = {
    {"AveragePool", "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides", average_pooling},
    {"Conv", kConvolutionAttributes, convolution},
    {"ConvTranspose", "auto_pad dilations group kernel_shape output_padding output_shape pads strides",
     transposed_convolution},
    {"Einsum", "equation", einstein_sum},
    {"Gemm", "alpha beta transA transB", general_product},
    {"GlobalAveragePool", "", [](Call& c) -> Terms { return spatial_mean(c[0]); }},
    {"GlobalMaxPool", "", [](Call& c) -> Terms { return global_pooling(c[0], Pool::Kind::max); }},
    {"MatMul", "", [](Call& c) -> Terms { return multiply(c[0], c[1], false); }},
    {"MaxPool", "auto_pad ceil_mode dilations kernel_shape pads storage_order strides",
     [](Call& c) -> Terms { return pooling(c, Pool::Kind::max); }},
};

}  // namespace

std::span<const Operator> layer_operators() { return kLayerOperators; }

Conv read_convolution(const Call& call, Term x, Term weights) {
  return {read_window(call, spatial(x), spatial(weights)), call.integer("group", 1)};
}

Term spatial_mean(Term x) { return global_pooling(x, Pool::Kind::mean); }

}  // namespace triroute::nn
