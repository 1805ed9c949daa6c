#include <algorithm>

#include "work/onnx/layout.hpp"
#include "work/onnx/operators/operators.hpp"

namespace triroute::nn {
namespace {

using Kind = Reduce::Kind;

Term root(Term x) { return map(Function::sqrt, {x}); }
float epsilon(const Call& call) { return call.real("epsilon", 1e-5F); }

Axes axes_from(Term x, int first) {
  const Axes axes = all_axes(x.rank());
  return {axes.begin() + first, axes.end()};
}

Term normalise_from(Term x, int first, float epsilon) {
  Shape shape(x.shape().begin(), x.shape().begin() + first);
  shape.push_back(extent_of(x.shape(), first, x.rank()));
  return reshape(layer_norm(reshape(x, shape), epsilon), x.shape());
}

Term per_channel(Term numbers, Term x) { return along(cast(numbers, x.dtype()), 1, x.rank()); }

Terms batch_normalisation(Call& call) {
  if (call.flag("training_mode") || call.wants_output(1)) throw Refusal("training mode is not supported");
  if (!call.flag("spatial", true)) throw Refusal("statistics for each position are not supported");
  const Term x = call[0];
  const auto wide = [&](std::size_t index) { return cast(call[index], DType::f64); };
  const Term factor = wide(1) / root(wide(4) + wide(4).like(epsilon(call)));
  return x * per_channel(factor, x) + per_channel(wide(2) - wide(3) * factor, x);
}

Terms instance_normalisation(Call& call) {
  const Term x = call[0];
  return normalise_from(x, x.axis(2), epsilon(call)) * per_channel(call[1], x) + per_channel(call[2], x);
}

Terms group_normalisation(Call& call) {
  const Term x = call[0];
  const std::int64_t groups = std::max<std::int64_t>(call.integer("num_groups"), 1);
  const Term grouped = reshape(x, {x.extent(0), groups, extent_of(x.shape(), x.axis(1), x.rank()) / groups});
  Term y = layer_norm(grouped, epsilon(call));
  if (call.opset() >= 21) y = reshape(y, x.shape());  // before that, scale and bias are for each group
  return reshape(y * per_channel(call[1], y) + per_channel(call[2], y), x.shape());
}

Terms layer_normalisation(Call& call) {
  const Term x = call[0];
  const int first = x.axis(call.integer("axis", -1));
  Term y = normalise_from(x, first, epsilon(call)) * call[1];
  if (const auto bias = call.optional(2)) y = y + *bias;
  if (call.output_count() == 1) return y;
  const Term wide = cast(x, DType::f32);
  const Term mean = reduce(wide, Kind::mean, axes_from(x, first));
  const Term centred = wide - mean;
  const Term variance = reduce(centred * centred, Kind::mean, axes_from(x, first));
  return {y, mean, wide.like(1) / root(variance + wide.like(epsilon(call)))};
}

Terms rms_normalisation(Call& call) {
  const Term x = cast(call[0], call[0].dtype() == DType::f16 ? DType::f32 : call[0].dtype());
  const Term power = reduce(x * x, Kind::mean, axes_from(x, x.axis(call.integer("axis", -1))));
  return cast(x / root(power + x.like(epsilon(call))), call[1].dtype()) * call[1];
}

Terms mean_variance_normalisation(Call& call) {
  const Term x = call[0];
  Axes axes;
  for (const std::int64_t axis : call.integers("axes", Shape{0, 2, 3})) axes.push_back(x.axis(axis));
  const Term centred = x - reduce(x, Kind::mean, axes);
  return centred / (root(reduce(centred * centred, Kind::mean, axes)) + x.like(1e-9));
}

Terms lp_normalisation(Call& call) {
  const Term x = call[0];
  const Axes axes{x.axis(call.integer("axis", -1))};
  const std::int64_t order = call.integer("p", 2);
  if (order != 1 && order != 2) throw Invalid("expected a p of 1 or 2, found {}", order);
  const Term norm =
      order == 1 ? reduce(map(Function::abs, {x}), Kind::sum, axes) : root(reduce(x * x, Kind::sum, axes));
  return x / map(Function::where, {map(Function::equal, {norm, x.like(0)}), x.like(1), norm});
}

Terms local_response_normalisation(Call& call) {
  const Term x = call[0];
  const std::int64_t size = call.integer("size");
  const std::int64_t channels = x.extent(1);
  if (size < 1 || size > INT16_MAX) throw Invalid("its size of {} is out of range", size);
  Shape before(x.rank());
  Shape after(x.rank());
  before[1] = (size - 1) / 2;
  after[1] = size / 2;
  const Term squares = pad(x * x, before, after, x.like(0));
  Term sum = slice(squares, {1, 0}, channels);
  for (std::int64_t start = 1; start < size; ++start) sum = sum + slice(squares, {1, start}, channels);
  const Term base = sum * x.like(call.real("alpha", 1e-4F) / static_cast<double>(size)) + x.like(call.real("bias", 1));
  return x * map(Function::exp, {map(Function::log, {base}) * x.like(-call.real("beta", 0.75F))});
}

Term softmax_of(Call& call, bool logarithm) {
  const Term x = call[0];
  if (call.opset() >= 13) return softmax(x, {x.axis(call.integer("axis", -1)), logarithm});
  // Older opsets take all the axes from `axis` on as one.
  const int axis = x.axis(call.integer("axis", std::min(1, x.rank() - 1)));
  if (axis == x.rank() - 1) return softmax(x, {axis, logarithm});
  return reshape(softmax(flatten(x, axis), {1, logarithm}), x.shape());
}

constexpr Operator kNormalisationOperators[] = {
    {"BatchNormalization", "epsilon momentum spatial training_mode", batch_normalisation},
    {"GroupNormalization", "epsilon num_groups stash_type", group_normalisation},
    {"InstanceNormalization", "epsilon", instance_normalisation},
    {"LayerNormalization", "axis epsilon stash_type", layer_normalisation},
    {"LogSoftmax", "axis", [](Call& c) -> Terms { return softmax_of(c, true); }},
    {"LpNormalization", "axis p", lp_normalisation},
    {"LRN", "alpha beta bias size", local_response_normalisation},
    {"MeanVarianceNormalization", "axes", mean_variance_normalisation},
    {"RMSNormalization", "axis epsilon stash_type", rms_normalisation},
    {"Softmax", "axis", [](Call& c) -> Terms { return softmax_of(c, false); }},
};

}  // namespace

std::span<const Operator> normalisation_operators() { return kNormalisationOperators; }

}  // namespace triroute::nn
