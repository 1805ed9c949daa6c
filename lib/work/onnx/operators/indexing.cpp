#include <algorithm>
#include <numeric>

#include "work/onnx/elements.hpp"
#include "work/onnx/operators/operators.hpp"

namespace triroute::nn {
namespace {

using F = Function;

/// 0, 1, ... along `axis` of an array of `rank` axes.
Term counting(Term neighbour, std::int64_t count, int axis, int rank) {
  if (count < 0 || count > INT32_MAX) throw Invalid("no axis can have {} entries", count);
  Shape numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return along(neighbour.indices(numbers), axis, rank);
}

/// Column minus row, for each element of the last two axes.
Term diagonal_numbers(Term x) { return counting(x, x.extent(-1), 1, 2) - counting(x, x.extent(-2), 0, 2); }

int data_axis(Call& call) { return call[0].axis(call.integer("axis", 0)); }

Term slice_axis(Term x, int axis, std::int64_t start, std::int64_t end, std::int64_t step) {
  if (step == 0) throw Invalid("its step is 0");
  const std::int64_t extent = x.extent(axis);
  if (extent == 0) return x;
  step = std::clamp(step, -extent, extent);
  const std::int64_t back = step < 0 ? 1 : 0;
  start = std::clamp<std::int64_t>(start < 0 ? start + extent : start, 0, extent - back);
  end = std::clamp(end < 0 ? end + extent : end, -back, extent - back);
  return slice(x, {axis, start, step}, std::max<std::int64_t>((end - start + step + (step < 0 ? 1 : -1)) / step, 0));
}

Terms slice_axes(Call& call) {
  Term x = call[0];
  const Shape starts = call.required_list("starts", 1);
  const Shape ends = call.required_list("ends", 2);
  const Axes axes = call.axes(3, x.rank()).value_or(all_axes(starts.size()));
  const Shape steps = call.list("steps", 4).value_or(Shape(starts.size(), 1));
  if (ends.size() != starts.size() || axes.size() != starts.size() || steps.size() != starts.size()) {
    throw Invalid("its starts, ends, axes and steps differ in number");
  }
  for (std::size_t i = 0; i < axes.size(); ++i) x = slice_axis(x, axes[i], starts[i], ends[i], steps[i]);
  return x;
}

/// For index tuples on the last axis of `tuples`, the rows that they pick once the axes they address are flattened.
Term row_numbers(Term data, Term tuples, int batch_axes) {
  const int last = tuples.axis(-1);
  Shape shape = tuples.shape();
  shape.back() = 1;
  const Shape batch(data.shape().begin(), data.shape().begin() + batch_axes);
  Shape batch_shape = batch;
  batch_shape.resize(shape.size(), 1);
  Term rows = expand(reshape(counting(data, element_count(batch), 0, 1), batch_shape), shape);
  for (std::int64_t part = 0; part < tuples.extent(last); ++part) {
    // Looking each index up counts it from the front, and checks its range.
    const std::int64_t extent = data.extent(batch_axes + part);
    const Term index = gather(counting(data, extent, 0, 1), slice(tuples, {last, part}, 1), 0);
    rows = rows * rows.like(static_cast<double>(extent)) + index;
  }
  return reshape(rows, {rows.size()});
}

Terms gather_nd(Call& call) {
  const Term data = call[0];
  const int batch_axes = std::min(data.axis(call.integer("batch_dims", 0)), call[1].axis(-1));
  const Term rows = row_numbers(data, call[1], batch_axes);
  const int addressed = batch_axes + static_cast<int>(call[1].extent(-1));
  Shape shape(call[1].shape().begin(), call[1].shape().end() - 1);
  shape.insert(shape.end(), data.shape().begin() + addressed, data.shape().end());
  return reshape(gather(flatten(data, addressed), rows, 0), shape);
}

std::optional<Function> combination(const Call& call) {
  const std::string_view name = call.choice("reduction", {"none", "add", "mul", "min", "max"});
  if (name == "none") return std::nullopt;
  return name == "add" ? F::add : name == "mul" ? F::mul : name == "min" ? F::min : F::max;
}

Terms scatter_elements(Call& call) { return scatter(call[0], call[1], call[2], {data_axis(call), combination(call)}); }

Terms scatter_nd(Call& call) {
  const Term rows = row_numbers(call[0], call[1], 0);
  const Term table = flatten(call[0], static_cast<int>(call[1].extent(-1)));
  const Term indices = expand(along(rows, 0, 2), {rows.size(), table.extent(1)});
  return reshape(scatter(table, indices, call[2], {0, combination(call)}), call[0].shape());
}

Terms one_hot(Call& call) {
  const std::int64_t depth = call.one_integer("depth", 1);
  Shape shape = call[0].shape();
  const int axis = checked_axis(call.integer("axis", -1), call[0].rank() + 1);
  shape.insert(shape.begin() + axis, 1);
  const Term index = reshape(cast(call[0], DType::i64), shape);
  const Term classes = counting(index, depth, axis, index.rank());
  const Term from_end = classes - classes.like(static_cast<double>(depth));
  const Term hot = map(F::bit_or, {map(F::equal, {index, classes}), map(F::equal, {index, from_end})});
  return map(F::where, {hot, slice(call[2], {0, 1}, 1), slice(call[2], {0, 0}, 1)});
}

Terms hardmax(Call& call) {
  const bool flat = call.opset() < 13;
  const Term x = flat ? flatten(call[0], call[0].axis(call.integer("axis", 1))) : call[0];
  const int axis = flat ? 1 : x.axis(call.integer("axis", -1));
  const Term hot =
      map(F::equal, {reduce(x, Reduce::Kind::arg_max, {axis}), counting(x, x.extent(axis), axis, x.rank())});
  return reshape(cast(hot, x.dtype()), call[0].shape());
}

Terms triangle(Call& call) {
  const Term x = call[0];
  const Term diagonals = diagonal_numbers(x);
  const Term edge = call.optional(1).value_or(diagonals.like(0));
  const Term outside = call.flag("upper", true) ? map(F::less, {diagonals, edge}) : map(F::less, {edge, diagonals});
  return map(F::where, {outside, x.like(0), x});
}

Terms eye_like(Call& call) {
  const Term diagonals = diagonal_numbers(call[0]);
  const Term eye = map(F::equal, {diagonals, diagonals.indices({call.integer("k", 0)})});
  return cast(eye, call.has("dtype") ? dtype_from_onnx(call.integer("dtype")) : call[0].dtype());
}

Term positions_of_nonzero(Term x) {
  const std::vector<double> numbers = numbers_of<double>(known(x));
  Shape positions;
  for (std::int64_t i = 0; i < std::ssize(numbers); ++i) {
    if (numbers[i] != 0) positions.push_back(i);
  }
  return x.indices(positions);
}

Terms nonzero(Call& call) {
  const Term x = with_rank(call[0], 1);
  const Term strides = along(x.indices(Layout::row_major(x.shape()).strides), 0, 2);
  return map(F::mod, {positions_of_nonzero(x) / strides, along(x.indices(x.shape()), 0, 2)});
}

Terms compress(Call& call) {
  const Term x = call.has("axis") ? call[0] : reshape(call[0], {call[0].size()});
  return gather(x, positions_of_nonzero(call[1]), x.axis(call.integer("axis", 0)));
}

constexpr Operator kIndexingOperators[] = {
    {"Compress", "axis", compress},
    {"EyeLike", "dtype k", eye_like},
    {"Gather", "axis", [](Call& c) -> Terms { return gather(c[0], c[1], data_axis(c)); }},
    {"GatherElements", "axis", [](Call& c) -> Terms { return gather_elements(c[0], c[1], data_axis(c)); }},
    {"GatherND", "batch_dims", gather_nd},
    {"Hardmax", "axis", hardmax},
    {"NonZero", "", nonzero},
    {"OneHot", "axis", one_hot},
    {"Scatter", "axis", scatter_elements},
    {"ScatterElements", "axis reduction", scatter_elements},
    {"ScatterND", "reduction", scatter_nd},
    {"Slice", "starts ends axes", slice_axes},
    {"Trilu", "upper", triangle},
};

}  // namespace

std::span<const Operator> indexing_operators() { return kIndexingOperators; }

}  // namespace triroute::nn
