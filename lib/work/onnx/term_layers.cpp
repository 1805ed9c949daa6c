// The heavy operations, which back ends run in f32.
#include "work/onnx/term.hpp"

namespace triroute::nn {
namespace {

Term in_f32(Term x) {
  if (x.dtype() != DType::f32 && x.dtype() != DType::f16) {
    throw Refusal("it runs on f32 and f16, not on {}", name_of(x.dtype()));
  }
  return cast(x, DType::f32);
}

Term emit_in_f32(Operation operation, Term x, const Shape& shape) {
  return cast(emit(std::move(operation), {in_f32(x)}, {DType::f32, shape}), x.dtype());
}

Term emit_product(Operation operation, Term x, Term weights, const Shape& shape) {
  if (x.size() == 0 || weights.size() == 0) return expand(cast(x, DType::f32).like(0), shape);
  if (x.dtype() == DType::u8 && weights.dtype() == DType::i8 && weights.constant()) {
    return emit(std::move(operation), {x, weights}, {DType::f32, shape});
  }
  return cast(emit(std::move(operation), {in_f32(x), in_f32(weights)}, {DType::f32, shape}), x.dtype());
}

Shape windowed_shape(Term x, const Window& window, bool transposed) {
  Shape shape = x.shape();
  for (std::size_t axis = 0; axis < window.kernel.size(); ++axis) {
    std::int64_t& extent = shape[axis + 2];
    const std::int64_t slack = window.pad_before[axis] + window.pad_after[axis] - window.reach(axis);
    const std::int64_t stride = window.strides[axis];
    extent = transposed ? (extent - 1) * stride - slack : (extent + slack + stride) / stride;
    if (extent < 1 || x.shape()[axis + 2] < 1) {
      throw Invalid("data of shape {} is too small for a window of {}", to_string(x.shape()), to_string(window.kernel));
    }
  }
  return shape;
}

}  // namespace

Term convolve(Term x, Term weights, const Conv& how) {
  const Shape& taps = weights.shape();
  if (how.groups < 1 || taps[0] % how.groups != 0 || x.extent(1) != (how.transposed ? taps[0] : taps[1] * how.groups)) {
    throw Invalid("data of shape {} does not fit weights {} in {} groups", to_string(x.shape()), to_string(taps),
                  how.groups);
  }
  Shape shape = windowed_shape(x, how.window, how.transposed);
  shape[1] = how.transposed ? taps[1] * how.groups : taps[0];
  return emit_product(how, x, weights, shape);
}

Term matmul(Term a, Term b, const MatMul& how) {
  const Term left = with_rank(a, std::max(2, b.rank()));
  const Term right =
      b.rank() <= 2 ? reshape(b, {b.extent(0), b.rank() == 2 ? b.extent(1) : 1}) : with_rank(b, a.rank());
  if (a.extent(-1) != right.extent(how.transposed_weights ? -1 : -2)) {
    throw Invalid("matrices of shapes {} and {} cannot be multiplied", to_string(a.shape()), to_string(b.shape()));
  }
  const auto stack = [](Term x) { return Shape(x.shape().begin(), x.shape().end() - 2); };
  Shape shape = broadcast_shape(stack(left), stack(right));
  shape.insert(shape.end(), {left.extent(-2), right.extent(how.transposed_weights ? -2 : -1)});
  const Term product = emit_product(how, left, right, shape);
  if (a.rank() == 1) shape.erase(shape.end() - 2);
  if (b.rank() == 1) shape.pop_back();
  return reshape(product, shape);
}

Term pool(Term x, const Pool& how) {
  const Window& window = how.window;
  for (std::size_t axis = 0; axis < window.kernel.size(); ++axis) {
    if (std::max(window.pad_before[axis], window.pad_after[axis]) >= window.reach(axis)) {
      throw Refusal("a window lies wholly in the padding");
    }
  }
  const Shape shape = windowed_shape(x, window, false);
  const bool on_bytes = how.kind == Pool::Kind::max && (x.dtype() == DType::u8 || x.dtype() == DType::i8);
  return on_bytes ? emit(how, {x}, {x.dtype(), shape}) : emit_in_f32(how, x, shape);
}

Term softmax(Term x, const Softmax& how) { return emit_in_f32(how, x, x.shape()); }

Term layer_norm(Term x, float epsilon) { return emit_in_f32(LayerNorm{epsilon}, x, x.shape()); }

}  // namespace triroute::nn
