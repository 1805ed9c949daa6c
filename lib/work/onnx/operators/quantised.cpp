// Integer products are carried in f32, which holds every whole number up to 2^24.
#include <algorithm>

#include "work/onnx/elements.hpp"
#include "work/onnx/operators/operators.hpp"

namespace triroute::nn {
namespace {

using F = Function;
using ZeroPoint = std::optional<Term>;

Term real(Term x) { return cast(x, DType::f32); }

bool is_within(Term x, float low, float high) {
  if (!x.constant()) return false;
  const std::vector<float> numbers = numbers_of<float>(*x.constant());
  return std::all_of(numbers.begin(), numbers.end(), [&](float number) { return number >= low && number <= high; });
}

bool is_zero(const ZeroPoint& zero) { return !zero || is_within(*zero, 0, 0); }

/// A scale or zero point, shaped to go with `x`: a vector lies along `axis`.
Term shaped_for(Term x, Term parameter, std::int64_t axis) {
  if (parameter.size() == 1) return reshape(real(parameter), {});
  return parameter.rank() == 1 ? along(real(parameter), x.axis(axis), x.rank()) : real(parameter);
}

Term centred(Term x, const ZeroPoint& zero, std::int64_t axis) {
  return is_zero(zero) ? real(x) : real(x) - shaped_for(x, *zero, axis);
}

Term dequantise(Term x, Term scale, const ZeroPoint& zero, std::int64_t axis = 1) {
  return cast(centred(x, zero, axis) * shaped_for(x, scale, axis), scale.dtype());
}

/// `steps` is already divided by the scale.
Term to_integers(Term steps, const ZeroPoint& zero, DType dtype, std::int64_t axis = 1) {
  return saturate(is_zero(zero) ? steps : map(F::round, {steps}) + shaped_for(steps, *zero, axis), dtype);
}

Term quantise(Term x, Term scale, const ZeroPoint& zero, DType otherwise = DType::u8, std::int64_t axis = 1) {
  return to_integers(real(x) / shaped_for(x, scale, axis), zero, zero ? zero->dtype() : otherwise, axis);
}

void refuse_blocks(const Call& call) {
  if (call.integer("block_size", 0) != 0) throw Refusal("quantisation in blocks is not supported");
}

Terms quantise_linear(Call& call) {
  refuse_blocks(call);
  const std::int64_t code = call.integer("output_dtype", 0);
  return quantise(call[0], call[1], call.optional(2), code == 0 ? DType::u8 : dtype_from_onnx(code),
                  call.integer("axis", 1));
}

Terms dequantise_linear(Call& call) {
  refuse_blocks(call);
  const auto zero = call.optional(2);
  const std::int64_t axis = call.integer("axis", 1);
  const Term y = dequantise(call[0], call[1], zero, axis);
  y.graph->values[y.id].quantised = {call[0].id, call[1].id, zero ? std::optional(zero->id) : std::nullopt,
                                     call[1].size() == 1 ? std::nullopt : std::optional(y.axis(axis))};
  return y;
}

Terms quantise_dynamically(Call& call) {
  const Term x = call[0];
  const auto extreme = [&](Reduce::Kind kind, Function with_zero) {
    return map(with_zero, {reshape(reduce(x, kind, all_axes(x.rank())), {}), x.like(0)});
  };
  const Term least = extreme(Reduce::Kind::min, F::min);
  const Term range = extreme(Reduce::Kind::max, F::max) - least;
  const Term scale = map(F::where, {map(F::equal, {range, x.like(0)}), x.like(1), range / x.like(255)});
  const Term zero = saturate(x.like(0) - least / scale, DType::u8);
  return {quantise(x, scale, zero), scale, zero};
}

/// Constant weights less their zero point, where those fit signed bytes.
std::optional<Term> as_signed_bytes(Term weights, const ZeroPoint& zero, std::int64_t axis) {
  if (!weights.constant() || size_of(weights.dtype()) != 1) return std::nullopt;
  if (weights.dtype() == DType::i8 && is_zero(zero)) return weights;
  Term wide = cast(weights, DType::i16);
  if (zero) wide = wide - cast(shaped_for(weights, *zero, axis), DType::i16);
  return is_within(wide, -128, 127) ? std::optional(cast(wide, DType::i8)) : std::nullopt;
}

/// Makes signed data unsigned, which is what processors multiply. Returns whether the product can be done on bytes,
/// with the data's zero point taken off afterwards.
bool make_unsigned(Term& x, ZeroPoint& zero) {
  if (zero && zero->size() != 1) return false;
  if (x.dtype() == DType::i8) {
    const auto shifted = [](Term bytes) { return cast(real(bytes) + real(bytes.like(0)).like(128), DType::u8); };
    zero = shifted(zero.value_or(x.like(0)));
    x = shifted(x);
  }
  return x.dtype() == DType::u8;
}

/// What the data's zero point adds to each sum along `axis` of the weights, negated.
Term correction(Term zero, Term weights, int axis) {
  return reshape(map(F::neg, {real(zero)}), {}) * reduce(real(weights), Reduce::Kind::sum, {axis});
}

Term integer_convolution(const Call& call, Term x, ZeroPoint zero, Term weights, const ZeroPoint& weights_zero) {
  Conv how = read_convolution(call, x, weights);
  how.exact = true;
  const auto taps = as_signed_bytes(weights, weights_zero, 0);
  if (!taps || !make_unsigned(x, zero)) return convolve(centred(x, zero, 1), centred(weights, weights_zero, 0), how);
  if (is_zero(zero)) return convolve(x, *taps, how);
  Shape before(x.rank());
  Shape after(x.rank());
  std::swap_ranges(how.window.pad_before.begin(), how.window.pad_before.end(), before.begin() + 2);
  std::swap_ranges(how.window.pad_after.begin(), how.window.pad_after.end(), after.begin() + 2);
  return convolve(pad(x, before, after, *zero), *taps, how) +
         along(correction(*zero, flatten(*taps, 1), 1), 1, x.rank());
}

Term integer_product(Term a, ZeroPoint zero, Term b, const ZeroPoint& b_zero) {
  const auto weights = b.rank() == 2 ? as_signed_bytes(b, b_zero, -1) : std::nullopt;
  if (!weights || !make_unsigned(a, zero)) return matmul(centred(a, zero, -2), centred(b, b_zero, -1));
  const Term product = matmul(a, *weights);
  return is_zero(zero) ? product : product + along(correction(*zero, *weights, 0), 0, 1);
}

Terms linear_convolution(Call& call) {
  Term sums = integer_convolution(call, call[0], call[2], call[3], call[5]);
  if (const auto bias = call.optional(8)) sums = sums + along(real(*bias), 1, sums.rank());
  return to_integers(sums * shaped_for(sums, call[1] * call[4] / call[6], 1), call[7], call[7].dtype());
}

Terms linear_product(Call& call) {
  const Term sums = integer_product(call[0], call[2], call[3], call[5]);
  const Term factor = shaped_for(sums, call[1], -2) * shaped_for(sums, call[4], -1) / shaped_for(sums, call[6], -2);
  return to_integers(sums * factor, call[7], call[7].dtype(), -2);
}

Terms quantised_general_product(Call& call) {
  const auto oriented = [&](Term x, std::string_view flag) { return call.flag(flag) ? transpose(x, {1, 0}) : x; };
  Term sums = integer_product(oriented(call[0], "transA"), call[2], oriented(call[3], "transB"), call[5]);
  if (const auto bias = call.optional(6)) sums = sums + real(*bias);
  const Term factor = sums.like(call.real("alpha", 1)) * call[1] * call[4];
  if (!call.optional(7)) return sums * factor;
  return to_integers(sums * (factor / call[7]), call[8], call[8].dtype());
}

/// The input `index`, which its scale and zero point follow.
Term dequantised_input(Call& call, std::size_t index) {
  return dequantise(call[index], call[index + 1], call.optional(index + 2));
}

Term quantised_output(Call& call, Term y, std::size_t scale_index) {
  return quantise(y, call[scale_index], call.optional(scale_index + 1), call[0].dtype());
}

template <Function kFunction>
Terms linear_binary(Call& call) {
  return quantised_output(call, map(kFunction, {dequantised_input(call, 0), dequantised_input(call, 3)}), 6);
}

/// Runs the standard operator `type` between dequantising and quantising.
Terms in_reals(Call& call, std::string_view type) {
  if (call.flag("channels_last")) throw Refusal("channels_last is not supported");
  Call inner = call.with_inputs({dequantised_input(call, 0)});
  return quantised_output(call, find_operator(type)->translate(inner).front(), 3);
}

Terms linear_concat(Call& call) {
  std::vector<Term> parts{dequantised_input(call, 2)};
  while (call.optional(2 + 3 * parts.size())) parts.push_back(dequantised_input(call, 2 + 3 * parts.size()));
  return quantise(concat(parts, parts[0].axis(call.integer("axis"))), call[0], call[1]);
}

struct Factor {
  Term integers;
  Term scale;
  ZeroPoint zero;
};

/// The bytes behind an f32 value, where its scale is one number or varies along `axis`.
std::optional<Factor> bytes_behind(Term x, std::optional<int> axis) {
  const auto& source = x.graph->values[x.id].quantised;
  if (!source || (source->axis && source->axis != axis) || x.dtype() != DType::f32) return std::nullopt;
  const auto term = [&](ValueId id) { return Term{x.graph, id}; };
  if (size_of(term(source->integers).dtype()) != 1) return std::nullopt;
  return Factor{term(source->integers), term(source->scale),
                source->zero_point ? ZeroPoint(term(*source->zero_point)) : std::nullopt};
}

constexpr Operator kQuantisedOperators[] = {
    {"ConvInteger", kConvolutionAttributes,
     [](Call& c) -> Terms {
       return saturate(integer_convolution(c, c[0], c.optional(2), c[1], c.optional(3)), DType::i32);
     }},
    {"DequantizeLinear", "axis block_size", dequantise_linear},
    {"DynamicQuantizeLinear", "", quantise_dynamically},
    {"MatMulInteger", "",
     [](Call& c) -> Terms { return saturate(integer_product(c[0], c.optional(2), c[1], c.optional(3)), DType::i32); }},
    {"QLinearConv", kConvolutionAttributes, linear_convolution},
    {"QLinearMatMul", "", linear_product},
    {"QuantizeLinear", "axis block_size output_dtype saturate", quantise_linear},
    {"com.microsoft.QGemm", "alpha transA transB", quantised_general_product},
    {"com.microsoft.QLinearAdd", "", linear_binary<F::add>},
    {"com.microsoft.QLinearAveragePool", "auto_pad ceil_mode channels_last count_include_pad kernel_shape pads strides",
     [](Call& c) { return in_reals(c, "AveragePool"); }},
    {"com.microsoft.QLinearConcat", "axis", linear_concat},
    {"com.microsoft.QLinearGlobalAveragePool", "channels_last",
     [](Call& c) { return in_reals(c, "GlobalAveragePool"); }},
    {"com.microsoft.QLinearLeakyRelu", "alpha", [](Call& c) { return in_reals(c, "LeakyRelu"); }},
    {"com.microsoft.QLinearMul", "", linear_binary<F::mul>},
    {"com.microsoft.QLinearSigmoid", "", [](Call& c) { return in_reals(c, "Sigmoid"); }},
};

}  // namespace

std::span<const Operator> quantised_operators() { return kQuantisedOperators; }

std::optional<Term> convolve_as_integers(const Call& call, Term x, Term weights) {
  const auto data = bytes_behind(x, std::nullopt);
  const auto taps = bytes_behind(weights, 0);
  if (!data || !taps) return std::nullopt;
  const Term sums = integer_convolution(call, data->integers, data->zero, taps->integers, taps->zero);
  return sums * shaped_for(sums, data->scale * taps->scale, 1);
}

std::optional<Term> multiply_as_integers(Term a, Term b, bool transposed) {
  const auto data = bytes_behind(a, std::nullopt);
  const auto weights = bytes_behind(b, transposed ? 0 : 1);
  if (!data || !weights || b.rank() != 2) return std::nullopt;
  const Term columns = transposed ? transpose(weights->integers, {1, 0}) : weights->integers;
  const Term sums = integer_product(data->integers, data->zero, columns, weights->zero);
  return sums * shaped_for(sums, data->scale * weights->scale, -1);
}

}  // namespace triroute::nn
