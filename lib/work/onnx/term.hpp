// Building a graph. Each function checks its operands, works out the result's type, and folds small constants.
// They throw Invalid where operands do not fit each other, and Refusal for what no back end would run.
#pragma once

#include "work/onnx/graph.hpp"

namespace triroute::nn {

/// The most axes that a value may have, as in oneDNN.
inline constexpr int kMostAxes = 12;

/// A value in a graph that is being built.
struct Term {
  Graph* graph = nullptr;
  ValueId id = 0;

  const Shape& shape() const { return graph->shape(id); }
  DType dtype() const { return graph->dtype(id); }
  int rank() const { return static_cast<int>(shape().size()); }
  std::int64_t size() const { return element_count(shape()); }
  const std::optional<Tensor>& constant() const { return graph->values[id].constant; }

  /// `index` counted from the front. It may count from the end.
  int axis(std::int64_t index) const;
  std::int64_t extent(std::int64_t index) const { return shape()[axis(index)]; }

  /// Constants in the same graph. `like` has this term's element type.
  Term literal(const Tensor& tensor) const { return {graph, graph->add(tensor)}; }
  Term like(double number) const;
  Term indices(const std::vector<std::int64_t>& numbers) const;
};

int checked_axis(std::int64_t index, int rank);
Shape broadcast_shape(const Shape& left, const Shape& right);
Term emit(Operation operation, const std::vector<Term>& inputs, TensorType type);

Term map(const Map& how, const std::vector<Term>& operands);
inline Term map(Function function, const std::vector<Term>& operands) { return map(Map{function}, operands); }
Term cast(Term x, DType dtype);
/// The nearest value of the integer type `dtype`.
Term saturate(Term x, DType dtype);
Term operator+(Term a, Term b);
Term operator-(Term a, Term b);
Term operator*(Term a, Term b);
Term operator/(Term a, Term b);

Term reshape(Term x, const Shape& shape);
/// With leading axes of extent 1.
Term with_rank(Term x, std::size_t rank);
/// The elements of `x`, laid along `axis` of an array of `rank` axes.
Term along(Term x, int axis, int rank);
/// As a matrix whose columns start at `axis`.
Term flatten(Term x, int axis);
Term transpose(Term x, const Axes& order);
Term slice(Term x, const Slice& where, std::int64_t count);
Term flip(Term x, int axis);
Term expand(Term x, const Shape& shape);
Term concat(const std::vector<Term>& parts, int axis);
/// Negative amounts crop.
Term pad(Term x, Shape before, const Shape& after, Term filler);
Term gather(Term x, Term indices, int axis);
Term gather_elements(Term x, Term indices, int axis);
Term scatter(Term x, Term indices, Term updates, const Scatter& how);
/// Keeps the axes, with an extent of 1.
Term reduce(Term x, Reduce::Kind kind, Axes axes);

Term convolve(Term x, Term weights, const Conv& how);
/// With NumPy's rules for vectors and leading axes.
Term matmul(Term a, Term b, const MatMul& how = {});
Term pool(Term x, const Pool& how);
Term softmax(Term x, const Softmax& how);
Term layer_norm(Term x, float epsilon);

}  // namespace triroute::nn
