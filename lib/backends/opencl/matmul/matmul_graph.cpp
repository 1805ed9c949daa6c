#include "backends/opencl/matmul/matmul_graph.hpp"

#include <algorithm>

#include "work/matmul_elements.hpp"
#include "work/onnx/layout.hpp"
#include "work/onnx/term.hpp"

namespace triroute::opencl {
namespace {

using nn::Term;

/// `operand` as a stack of matrices, under a leading axis of 1 along which items can be batched.
Term as_stack(Term operand, Shape stack, std::int64_t rows, std::int64_t columns, bool transposed) {
  stack.insert(stack.begin(), 1);
  stack.insert(stack.end(), {transposed ? columns : rows, transposed ? rows : columns});
  nn::Axes order = nn::all_axes(stack.size());
  if (transposed) std::iter_swap(order.end() - 1, order.end() - 2);
  return nn::transpose(nn::reshape(operand, stack), order);
}

/// Kernels widen what they read, so only narrowing needs a step.
Term rounded(Term operand, Precision precision) {
  if (precision == Precision::f16) return nn::cast(operand, DType::f16);
  return precision == Precision::f32 && operand.dtype() == DType::f64 ? nn::cast(operand, DType::f32) : operand;
}

}  // namespace

nn::Graph matmul_graph(const Work& work, Precision precision, std::span<const Tensor> operands) {
  std::vector<TensorType> types;
  std::ranges::transform(operands, std::back_inserter(types), &Tensor::type);
  const Product product = product_of(std::get<MatmulWork>(work.action), types);
  precision = arithmetic_for(work, precision, product);

  nn::Graph graph;
  std::vector<Term> terms;
  for (TensorType type : types) {
    type.shape.insert(type.shape.begin(), 1);
    terms.push_back({&graph, graph.inputs.emplace_back(graph.add(std::move(type)))});
  }
  Shape shape = product.result.shape;
  shape.insert(shape.begin(), 1);
  const DType dtype = product.result.dtype;

  Term result;
  if (product.depth == 0 || element_count(shape) == 0) {
    const Term zero = terms[0].literal({dtype, {}, Bytes(std::string(size_of(dtype), '\0'))});
    result = nn::expand(zero, shape);
  } else {
    const Term a =
        as_stack(rounded(terms[0], precision), product.batch_a, product.rows, product.depth, product.transpose_a);
    const Term b =
        as_stack(rounded(terms[1], precision), product.batch_b, product.depth, product.columns, product.transpose_b);
    Shape stacked = product.batch;
    stacked.insert(stacked.begin(), 1);
    stacked.insert(stacked.end(), {product.rows, product.columns});
    const DType sums = dtype == DType::f64 && precision != Precision::f64 ? DType::f32 : dtype;
    result = nn::cast(nn::reshape(nn::emit(nn::MatMul{}, {a, b}, {sums, stacked}), shape), dtype);
  }
  if (terms.size() > 2) result = result + nn::with_rank(nn::cast(terms[2], dtype), shape.size());
  graph.outputs = {result.id};
  return graph;
}

}  // namespace triroute::opencl
