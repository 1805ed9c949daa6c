#include "work/onnx/term.hpp"

#include <algorithm>
#include <limits>

#include "work/onnx/evaluate.hpp"
#include "work/onnx/passes.hpp"

namespace triroute::nn {
namespace {

constexpr std::size_t kLargestFoldedAtOnce = 64 << 10;
constexpr std::size_t kLargestSpreadAtOnce = 4 << 20;

void require_same_type(Term a, Term b) {
  if (a.dtype() != b.dtype()) {
    throw Invalid("expected operands of one type, found {} and {}", name_of(a.dtype()), name_of(b.dtype()));
  }
}

Term as_indices(Term indices) {
  if (is_floating(indices.dtype())) throw Invalid("expected integer indices, found {}", name_of(indices.dtype()));
  return cast(indices, DType::i64);
}

void require_indices_within(Term x, Term indices, int axis) {
  bool fits = indices.rank() == x.rank();
  for (int i = 0; fits && i < x.rank(); ++i) fits = i == axis || indices.extent(i) <= x.extent(i);
  if (!fits) throw Invalid("indices of shape {} do not fit data {}", to_string(indices.shape()), to_string(x.shape()));
}

/// Tries the function on ones, so that a type for which it is not defined is refused before any item runs.
void require_defined(const Map& how, DType dtype) {
  const Tensor one = tensor_of(dtype, {}, std::vector{1.0});
  evaluate(how, std::vector(arity(how.function), View::of(one)), View::of(Tensor::allocate(dtype, {})));
}

}  // namespace

int checked_axis(std::int64_t index, int rank) {
  if (index < -rank || index >= rank) throw Invalid("there is no axis {} among {}", index, rank);
  return static_cast<int>(index < 0 ? index + rank : index);
}

int Term::axis(std::int64_t index) const { return checked_axis(index, rank()); }
Term Term::like(double number) const { return literal(tensor_of(dtype(), {}, std::vector{number})); }
Term Term::indices(const std::vector<std::int64_t>& numbers) const {
  return literal(tensor_of(DType::i64, {std::ssize(numbers)}, numbers));
}

Shape broadcast_shape(const Shape& left, const Shape& right) {
  Shape shape = left.size() >= right.size() ? left : right;
  const Shape& shorter = left.size() >= right.size() ? right : left;
  auto extent = shape.end() - std::ssize(shorter);
  for (const std::int64_t other : shorter) {
    if (*extent == 1) *extent = other;
    if (*extent++ != other && other != 1) {
      throw Invalid("the shapes {} and {} do not broadcast", to_string(left), to_string(right));
    }
  }
  return shape;
}

Term emit(Operation operation, const std::vector<Term>& inputs, TensorType type) {
  if (type.shape.size() > kMostAxes)
    throw Refusal("it needs {} axes, and the most is {}", type.shape.size(), kMostAxes);
  const Term first = inputs.front();
  if (type.byte_size() == 0) return first.literal(Tensor::allocate(type.dtype, type.shape));

  Graph& graph = *first.graph;
  // Large floating-point constants are weights, which may never be wanted in this form: `fold_constants` does those.
  // So it does integers spread from a few numbers, or a tiny model could take gigabytes before its demand is known.
  const auto is_as_large = [&](Term input) { return element_count(input.shape()) >= element_count(type.shape); };
  const bool fold_now = is_floating(type.dtype)
                            ? type.byte_size() <= kLargestFoldedAtOnce
                            : type.byte_size() <= kLargestSpreadAtOnce || std::ranges::any_of(inputs, is_as_large);
  Node node{.operation = std::move(operation), .output = graph.add(std::move(type))};
  for (const Term input : inputs) node.inputs.push_back(input.id);
  const Term result{&graph, node.output};
  if (!fold_now || !fold(graph, node)) graph.nodes.push_back(std::move(node));
  return result;
}

Term map(const Map& how, const std::vector<Term>& operands) {
  const bool decides =
      how.function == Function::equal || how.function == Function::less || how.function == Function::is_nan;
  TensorType type{decides ? DType::boolean : operands.back().dtype()};
  if (operands.size() > 1) require_same_type(operands[operands.size() - 2], operands.back());
  require_defined(how, operands.back().dtype());
  for (const Term operand : operands) type.shape = broadcast_shape(type.shape, operand.shape());
  std::vector<Term> aligned = operands;
  for (Term& operand : aligned) operand = with_rank(operand, type.shape.size());
  return emit(how, aligned, type);
}

Term cast(Term x, DType dtype) { return x.dtype() == dtype ? x : emit(Map{Function::cast}, {x}, {dtype, x.shape()}); }

Term saturate(Term x, DType dtype) {
  if (is_floating(dtype) || size_of(dtype) > 4) throw Refusal("quantising to {} is not supported", name_of(dtype));
  static constexpr float kBelow2To31 = 0x1.fffffep30F;
  const Map how = visit_dtype(dtype, []<typename T>(T) {
    return Map{Function::quantize, float(std::numeric_limits<T>::min()),
               std::min(float(std::numeric_limits<T>::max()), kBelow2To31)};
  });
  return emit(how, {cast(x, DType::f32)}, {dtype, x.shape()});
}

Term operator+(Term a, Term b) { return map(Function::add, {a, b}); }
Term operator-(Term a, Term b) { return map(Function::sub, {a, b}); }
Term operator*(Term a, Term b) { return map(Function::mul, {a, b}); }
Term operator/(Term a, Term b) { return map(Function::div, {a, b}); }

Term reshape(Term x, const Shape& shape) {
  if (shape == x.shape()) return x;
  if (element_count(shape) != x.size()) {
    throw Invalid("the shape {} cannot be made into {}", to_string(x.shape()), to_string(shape));
  }
  if (x.constant()) return x.literal({x.dtype(), shape, x.constant()->bytes});
  return emit(Reshape{}, {x}, {x.dtype(), shape});
}

Term with_rank(Term x, std::size_t rank) {
  Shape shape = x.shape();
  if (shape.size() < rank) shape.insert(shape.begin(), rank - shape.size(), 1);
  return reshape(x, shape);
}

Term along(Term x, int axis, int rank) {
  Shape shape(rank, 1);
  shape[checked_axis(axis, rank)] = x.size();
  return reshape(x, shape);
}

Term flatten(Term x, int axis) {
  return reshape(x, {extent_of(x.shape(), 0, axis), extent_of(x.shape(), axis, x.rank())});
}

Term transpose(Term x, const Axes& order) {
  const Axes unchanged = all_axes(x.rank());
  if (order == unchanged) return x;
  if (!std::is_permutation(order.begin(), order.end(), unchanged.begin(), unchanged.end())) {
    throw Invalid("expected an order for {} axes, found {}", x.rank(), to_string(Shape(order.begin(), order.end())));
  }
  return emit(Transpose{order}, {x}, {x.dtype(), Layout::row_major(x.shape()).transposed(order).shape});
}

Term slice(Term x, const Slice& where, std::int64_t count) {
  const std::int64_t extent = x.extent(where.axis);
  const auto inside = [&](std::int64_t index) { return index >= 0 && index < extent; };
  if (count < 0 || count > extent ||
      (count > 0 && !(inside(where.start) && inside(where.start + (count - 1) * where.step)))) {
    throw Invalid("an axis of {} entries has no {} from index {}", extent, count, where.start);
  }
  if (count == extent && where.start == 0) return x;
  Shape shape = x.shape();
  shape[where.axis] = count;
  return emit(where, {x}, {x.dtype(), shape});
}

Term flip(Term x, int axis) { return slice(x, {axis, x.extent(axis) - 1, -1}, x.extent(axis)); }

Term expand(Term x, const Shape& shape) {
  const Shape target = broadcast_shape(x.shape(), shape);
  x = with_rank(x, target.size());
  return target == x.shape() ? x : emit(Expand{}, {x}, {x.dtype(), target});
}

Term concat(const std::vector<Term>& parts, int axis) {
  Shape shape = parts.front().shape();
  std::int64_t total = 0;
  std::vector<Term> filled;
  for (const Term part : parts) {
    require_same_type(parts.front(), part);
    total += shape[axis] = part.extent(axis);
    if (part.shape() != shape) {
      throw Invalid("{} and {} cannot be joined on axis {}", to_string(parts.front().shape()), to_string(part.shape()),
                    axis);
    }
    if (shape[axis] > 0) filled.push_back(part);
  }
  shape[axis] = total;
  if (filled.size() <= 1) return filled.empty() ? parts.front() : filled.front();
  return emit(Concat{axis}, filled, {parts.front().dtype(), shape});
}

Term pad(Term x, Shape before, const Shape& after, Term filler) {
  require_same_type(x, filler);
  Shape shape = x.shape();
  for (const int axis : all_axes(x.rank())) {
    const std::int64_t start = std::max<std::int64_t>(-before[axis], 0);
    x = slice(x, {axis, start}, shape[axis] - start + std::min<std::int64_t>(after[axis], 0));
    shape[axis] += before[axis] + after[axis];
    before[axis] += start;
  }
  return shape == x.shape() ? x : emit(Pad{before}, {x, reshape(filler, {})}, {x.dtype(), shape});
}

Term gather(Term x, Term indices, int axis) {
  indices = as_indices(indices);
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + axis), indices.shape().begin(), indices.shape().end());
  if (indices.constant() && indices.size() == 1) {
    const std::int64_t index = indices.constant()->elements<std::int64_t>()[0];
    return reshape(slice(x, {axis, index < 0 ? index + x.extent(axis) : index}, 1), shape);
  }
  return emit(Gather{axis}, {x, indices}, {x.dtype(), shape});
}

Term gather_elements(Term x, Term indices, int axis) {
  require_indices_within(x, indices, axis);
  return emit(GatherElements{axis}, {x, as_indices(indices)}, {x.dtype(), indices.shape()});
}

Term scatter(Term x, Term indices, Term updates, const Scatter& how) {
  require_same_type(x, updates);
  require_indices_within(x, indices, how.axis);
  return emit(how, {x, as_indices(indices), reshape(updates, indices.shape())}, {x.dtype(), x.shape()});
}

Term reduce(Term x, Reduce::Kind kind, Axes axes) {
  using enum Reduce::Kind;
  std::sort(axes.begin(), axes.end());
  while (!axes.empty()) {
    Reduce how{kind, axes.back(), axes.back()};
    for (; !axes.empty() && axes.back() >= how.first - 1; axes.pop_back()) how.first = axes.back();
    if (extent_of(x.shape(), how.first, how.last + 1) == 0 && kind != sum && kind != product) {
      throw Refusal("an empty axis has no least, greatest or mean");
    }
    Shape shape = x.shape();
    std::fill(shape.begin() + how.first, shape.begin() + how.last + 1, 1);
    x = emit(how, {x}, {kind == arg_min || kind == arg_max ? DType::i64 : x.dtype(), shape});
  }
  return x;
}

}  // namespace triroute::nn
