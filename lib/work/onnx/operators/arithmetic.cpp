#include <cmath>

#include "work/onnx/operators/operators.hpp"

namespace triroute::nn {
namespace {

using F = Function;

template <Function kFunction>
Terms unary(Call& call) {
  return map(kFunction, {call[0]});
}

template <Function kFunction>
Terms binary(Call& call) {
  return map(kFunction, {call[0], call[1]});
}

Term combine_all(Call& call, Function function) {
  const std::vector<Term> terms = call.all_inputs();
  Term result = terms.front();
  for (std::size_t i = 1; i < terms.size(); ++i) result = map(function, {result, terms[i]});
  return result;
}

Term less(Term a, Term b) { return map(F::less, {a, b}); }
Term at_most(Term a, Term b) { return map(F::bit_or, {less(a, b), map(F::equal, {a, b})}); }
Term where(Term condition, Term a, Term b) { return map(F::where, {condition, a, b}); }
Term elu(Term x, float alpha) { return map({F::elu, alpha}, {x}); }

Terms mean_of_inputs(Call& call) {
  const Term sum = combine_all(call, F::add);
  return sum / sum.like(static_cast<double>(call.all_inputs().size()));
}

Terms power(Call& call) {
  const Term base = call[0];
  const Term exponent = call[1];
  const auto fixed = exponent.rank() <= base.rank() ? base.graph->scalar(exponent.id) : std::nullopt;
  if (fixed == 2.0F) return base * base;
  if (fixed == 3.0F) return base * base * base;
  const DType common = is_floating(base.dtype()) && base.dtype() == exponent.dtype() ? base.dtype() : DType::f64;
  return cast(map(F::pow, {cast(base, common), cast(exponent, common)}), base.dtype());
}

Terms clip(Call& call) {
  const Term x = call[0];
  const auto bound = [&](std::string_view name, std::size_t index) {
    return call.has(name) ? x.like(call.real(name)) : call.optional(index);
  };
  const auto low = bound("min", 1);
  const auto high = bound("max", 2);
  const auto fixed_low = low ? x.graph->scalar(low->id) : -INFINITY;
  const auto fixed_high = high ? x.graph->scalar(high->id) : INFINITY;
  if (x.dtype() == DType::f32 && fixed_low && fixed_high && *fixed_low <= *fixed_high) {
    return map({F::clip, *fixed_low, *fixed_high}, {x});
  }
  const Term raised = low ? map(F::max, {x, *low}) : x;
  return high ? map(F::min, {raised, *high}) : raised;
}

Terms relu(Call& call) {
  const Term x = call[0];
  return is_floating(x.dtype()) ? map(F::relu, {x}) : map(F::max, {x, x.like(0)});
}

Terms prelu(Call& call) {
  const Term x = call[0];
  const bool one_per_channel = call.opset() < 7 && call[1].rank() == 1 && x.rank() > 1;
  return map(F::prelu, {x, one_per_channel ? along(call[1], 1, x.rank()) : call[1]});
}

Terms hard_sigmoid(Call& call) {
  const Term x = call[0];
  return map({F::clip, 0, 1}, {x * x.like(call.real("alpha", 0.2F)) + x.like(call.real("beta", 0.5F))});
}

Terms selu(Call& call) {
  return elu(call[0], call.real("alpha", 1.67326319F)) * call[0].like(call.real("gamma", 1.05070102F));
}

Terms celu(Call& call) {
  const Term alpha = call[0].like(call.real("alpha", 1));
  return where(less(call[0], alpha.like(0)), elu(call[0] / alpha, 1) * alpha, call[0]);
}

Terms thresholded_relu(Call& call) {
  const Term x = call[0];
  return where(less(x.like(call.real("alpha", 1)), x), x, x.like(0));
}

Terms shrink(Call& call) {
  const Term x = cast(call[0], is_floating(call[0].dtype()) ? call[0].dtype() : DType::f64);
  const Term bias = x.like(call.real("bias", 0));
  const float limit = call.real("lambd", 0.5F);
  const Term above = where(less(x.like(limit), x), x - bias, x.like(0));
  return cast(where(less(x, x.like(-limit)), x + bias, above), call[0].dtype());
}

Terms gelu(Call& call) {
  return map(call.choice("approximate", {"none", "tanh"}) == "tanh" ? F::gelu_tanh : F::gelu, {call[0]});
}

Terms is_infinite(Call& call) {
  const auto equals = [&](std::string_view wanted, double infinity) {
    return map(F::equal, {call[0], call[0].like(call.flag(wanted, true) ? infinity : NAN)});
  };
  return map(F::bit_or, {equals("detect_positive", INFINITY), equals("detect_negative", -INFINITY)});
}

Terms shift(Call& call) {
  return map(call.choice("direction", {"LEFT", "RIGHT"}) == "LEFT" ? F::shift_left : F::shift_right,
             {call[0], call[1]});
}

// The `saturate` and `round_mode` of a cast concern only 8-bit floats, which are refused as types.
constexpr Operator kArithmeticOperators[] = {
    {"Abs", "", unary<F::abs>},
    {"Acos", "", unary<F::acos>},
    {"Acosh", "", unary<F::acosh>},
    {"Add", "", binary<F::add>},
    {"And", "", binary<F::bit_and>},
    {"Asin", "", unary<F::asin>},
    {"Asinh", "", unary<F::asinh>},
    {"Atan", "", unary<F::atan>},
    {"Atanh", "", unary<F::atanh>},
    {"BitShift", "direction", shift},
    {"BitwiseAnd", "", binary<F::bit_and>},
    {"BitwiseNot", "", [](Call& c) -> Terms { return map(F::bit_xor, {c[0], c[0].like(0) - c[0].like(1)}); }},
    {"BitwiseOr", "", binary<F::bit_or>},
    {"BitwiseXor", "", binary<F::bit_xor>},
    {"Cast", "to saturate round_mode", [](Call& c) -> Terms { return cast(c[0], dtype_from_onnx(c.integer("to"))); }},
    {"CastLike", "saturate round_mode", [](Call& c) -> Terms { return cast(c[0], c[1].dtype()); }},
    {"Ceil", "", unary<F::ceil>},
    {"Celu", "alpha", celu},
    {"Clip", "min max", clip},
    {"Cos", "", unary<F::cos>},
    {"Cosh", "", unary<F::cosh>},
    {"Div", "", binary<F::div>},
    {"Elu", "alpha", [](Call& c) -> Terms { return elu(c[0], c.real("alpha", 1)); }},
    {"Equal", "", binary<F::equal>},
    {"Erf", "", unary<F::erf>},
    {"Exp", "", unary<F::exp>},
    {"Floor", "", unary<F::floor>},
    {"Gelu", "approximate", gelu},
    {"Greater", "", [](Call& c) -> Terms { return less(c[1], c[0]); }},
    {"GreaterOrEqual", "", [](Call& c) -> Terms { return at_most(c[1], c[0]); }},
    {"HardSigmoid", "alpha beta", hard_sigmoid},
    {"HardSwish", "", unary<F::hard_swish>},
    {"IsInf", "detect_negative detect_positive", is_infinite},
    {"IsNaN", "", unary<F::is_nan>},
    {"LeakyRelu", "alpha", [](Call& c) -> Terms { return map({F::relu, c.real("alpha", 0.01F)}, {c[0]}); }},
    {"Less", "", binary<F::less>},
    {"LessOrEqual", "", [](Call& c) -> Terms { return at_most(c[0], c[1]); }},
    {"Log", "", unary<F::log>},
    {"Max", "", [](Call& c) -> Terms { return combine_all(c, F::max); }},
    {"Mean", "", mean_of_inputs},
    {"Min", "", [](Call& c) -> Terms { return combine_all(c, F::min); }},
    {"Mish", "", [](Call& c) -> Terms { return c[0] * map(F::tanh, {map(F::softplus, {c[0]})}); }},
    {"Mod", "fmod", [](Call& c) -> Terms { return map(c.flag("fmod") ? F::fmod : F::mod, {c[0], c[1]}); }},
    {"Mul", "", binary<F::mul>},
    {"Neg", "", unary<F::neg>},
    {"Not", "", [](Call& c) -> Terms { return map(F::equal, {c[0], c[0].like(0)}); }},
    {"Or", "", binary<F::bit_or>},
    {"Pow", "", power},
    {"PRelu", "", prelu},
    {"Reciprocal", "", [](Call& c) -> Terms { return c[0].like(1) / c[0]; }},
    {"Relu", "", relu},
    {"Round", "", unary<F::round>},
    {"Selu", "alpha gamma", selu},
    {"Shrink", "bias lambd", shrink},
    {"Sigmoid", "", unary<F::sigmoid>},
    {"Sign", "", unary<F::sign>},
    {"Sin", "", unary<F::sin>},
    {"Sinh", "", unary<F::sinh>},
    {"Softplus", "", unary<F::softplus>},
    {"Softsign", "", [](Call& c) -> Terms { return c[0] / (map(F::abs, {c[0]}) + c[0].like(1)); }},
    {"Sqrt", "", unary<F::sqrt>},
    {"Sub", "", binary<F::sub>},
    {"Sum", "", [](Call& c) -> Terms { return combine_all(c, F::add); }},
    {"Tan", "", unary<F::tan>},
    {"Tanh", "", unary<F::tanh>},
    {"ThresholdedRelu", "alpha", thresholded_relu},
    {"Where", "", [](Call& c) -> Terms { return where(cast(c[0], DType::boolean), c[1], c[2]); }},
    {"Xor", "", binary<F::bit_xor>},
};

}  // namespace

std::span<const Operator> arithmetic_operators() { return kArithmeticOperators; }

}  // namespace triroute::nn
