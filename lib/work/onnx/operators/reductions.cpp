#include <algorithm>

#include "work/onnx/layout.hpp"
#include "work/onnx/operators/operators.hpp"

namespace triroute::nn {
namespace {

using Kind = Reduce::Kind;

Term drop_unless_kept(const Call& call, Term reduced, const Axes& axes) {
  if (call.flag("keepdims", true)) return reduced;
  Shape shape;
  for (const int axis : all_axes(reduced.rank())) {
    if (std::count(axes.begin(), axes.end(), axis) == 0) shape.push_back(reduced.extent(axis));
  }
  return reshape(reduced, shape);
}

template <Kind kKind>
Term plain(Term x, const Axes& axes) {
  return reduce(x, kKind, axes);
}

Term mean(Term x, const Axes& axes) {
  const bool over_image = x.rank() == 4 && x.dtype() == DType::f32 && (axes == Axes{2, 3} || axes == Axes{3, 2});
  return over_image ? spatial_mean(x) : reduce(x, Kind::mean, axes);
}

Term sum_of_squares(Term x, const Axes& axes) { return reduce(x * x, Kind::sum, axes); }
Term l1_norm(Term x, const Axes& axes) { return reduce(map(Function::abs, {x}), Kind::sum, axes); }
Term l2_norm(Term x, const Axes& axes) { return map(Function::sqrt, {sum_of_squares(x, axes)}); }
Term log_sum(Term x, const Axes& axes) { return map(Function::log, {reduce(x, Kind::sum, axes)}); }

Term log_sum_exp(Term x, const Axes& axes) {
  // Taking off the greatest keeps exp in range, unless that is itself infinite.
  const Term greatest = reduce(x, Kind::max, axes);
  const Term shift = map(Function::where, {map(Function::is_nan, {greatest * x.like(0)}), x.like(0), greatest});
  return log_sum(map(Function::exp, {x - shift}), axes) + shift;
}

template <Term (*kRule)(Term, const Axes&)>
Terms reduction(Call& call) {
  const Term x = call[0];
  Axes axes = call.axes(1, x.rank()).value_or(Axes{});
  if (axes.empty() && !call.flag("noop_with_empty_axes")) axes = all_axes(x.rank());
  return drop_unless_kept(call, kRule(x, axes), axes);
}

Term position_of(Call& call, Kind extreme) {
  const Term x = call[0];
  const int axis = x.axis(call.integer("axis", 0));
  const bool last = call.flag("select_last_index");
  const Term found = reduce(last ? flip(x, axis) : x, extreme, {axis});
  return drop_unless_kept(call, last ? found.like(static_cast<double>(x.extent(axis) - 1)) - found : found, {axis});
}

Terms cumulative_sum(Call& call) {
  const int axis = call[0].axis(call.one_integer("axis", 1));
  const auto in_direction = [&](Term x) { return call.flag("reverse") ? flip(x, axis) : x; };
  Term x = in_direction(call[0]);
  if (call.flag("exclusive") && x.size() > 0) {
    Shape before(x.rank());
    Shape after(x.rank());
    before[axis] = 1;
    after[axis] = -1;
    x = pad(x, before, after, x.like(0));
  }
  return in_direction(emit(RunningSum{axis}, {x}, {x.dtype(), x.shape()}));
}

Terms top_k(Call& call) {
  const Term x = call[0];
  const int axis = x.axis(call.integer("axis", -1));
  const Term order = emit(Sort{axis, call.flag("largest", true)}, {x}, {DType::i64, x.shape()});
  const Term indices = slice(order, {axis}, call.one_integer("k", 1));
  return {gather_elements(x, indices, axis), indices};
}

constexpr std::string_view kReduce = "axes keepdims noop_with_empty_axes";
constexpr std::string_view kPosition = "axis keepdims select_last_index";

constexpr Operator kReductionOperators[] = {
    {"ArgMax", kPosition, [](Call& c) -> Terms { return position_of(c, Kind::arg_max); }},
    {"ArgMin", kPosition, [](Call& c) -> Terms { return position_of(c, Kind::arg_min); }},
    {"CumSum", "exclusive reverse", cumulative_sum},
    {"ReduceL1", kReduce, reduction<l1_norm>},
    {"ReduceL2", kReduce, reduction<l2_norm>},
    {"ReduceLogSum", kReduce, reduction<log_sum>},
    {"ReduceLogSumExp", kReduce, reduction<log_sum_exp>},
    {"ReduceMax", kReduce, reduction<plain<Kind::max>>},
    {"ReduceMean", kReduce, reduction<mean>},
    {"ReduceMin", kReduce, reduction<plain<Kind::min>>},
    {"ReduceProd", kReduce, reduction<plain<Kind::product>>},
    {"ReduceSum", kReduce, reduction<plain<Kind::sum>>},
    {"ReduceSumSquare", kReduce, reduction<sum_of_squares>},
    {"TopK", "axis k largest sorted", top_k},
};

}  // namespace

std::span<const Operator> reduction_operators() { return kReductionOperators; }

}  // namespace triroute::nn
