#include "work/matmul.hpp"

#include <algorithm>

namespace triroute {
namespace {

constexpr auto kOperandNames = keywords("a", "b", "c");

Precision precision_of(std::span<const TensorType> operands) {
  const auto is_byte = [](const TensorType& type) { return type.dtype == DType::i8 || type.dtype == DType::u8; };
  for (std::size_t i = 0; i < 2; ++i) {
    if (is_byte(operands[i]) || is_floating(operands[i].dtype)) continue;
    throw Error("{} is {}, but a product takes f64, f32, f16, i8 or u8; convert it with astype", kOperandNames[i],
                to_string(operands[i]));
  }
  if (!is_byte(operands[0]) || !is_byte(operands[1])) {
    return std::ranges::count(operands, DType::f64, &TensorType::dtype) > 0 ? Precision::f64 : Precision::f32;
  }
  if (operands.size() > 2 &&
      (is_floating(operands[2].dtype) || size_of(operands[2].dtype) > 4 || operands[2].dtype == DType::u32)) {
    throw Error("c is {}, but a product of bytes is i32; convert c to that", to_string(operands[2]));
  }
  return Precision::i8;
}

Shape leading_axes(const Shape& shape, std::size_t count) {
  Shape axes(count, 1);
  if (shape.size() > 2) std::copy_backward(shape.begin(), shape.end() - 2, axes.end());
  return axes;
}

bool broadcasts_to(const Shape& shape, const Shape& target) {
  return shape.size() <= target.size() &&
         std::equal(shape.rbegin(), shape.rend(), target.rbegin(),
                    [](std::int64_t from, std::int64_t to) { return from == to || from == 1; });
}

}  // namespace

Product product_of(const MatmulWork& work, std::span<const TensorType> operands) {
  const Shape& a = operands[0].shape;
  const Shape& b = operands[1].shape;
  if (a.empty() || b.empty())
    throw Error("{} is a single number, but a product takes vectors and matrices", a.empty() ? "a" : "b");
  Product product{.transpose_a = work.transpose_a && a.size() > 1,
                  .transpose_b = work.transpose_b && b.size() > 1,
                  .precision = precision_of(operands)};
  const auto extents = [](const Shape& shape, bool swapped) {
    const std::int64_t before_last = shape.size() > 1 ? shape[shape.size() - 2] : 1;
    return swapped ? std::pair(shape.back(), before_last) : std::pair(before_last, shape.back());
  };
  std::int64_t depth_of_b = 0;
  std::tie(product.rows, product.depth) = extents(a, product.transpose_a);
  std::tie(depth_of_b, product.columns) = extents(b, product.transpose_b || b.size() == 1);
  if (product.depth != depth_of_b) {
    throw Error(
        R"(a is {} and b is {}: expected b to have {} rows, found {}; check the shapes, "transpose_a" and "transpose_b")",
        to_string(operands[0]), to_string(operands[1]), product.depth, depth_of_b);
  }

  const std::size_t leading = std::max({a.size(), b.size(), std::size_t{2}}) - 2;
  product.batch_a = leading_axes(a, leading);
  product.batch_b = leading_axes(b, leading);
  for (std::size_t axis = 0; axis < leading; ++axis)
    product.batch.push_back(product.batch_a[axis] == 1 ? product.batch_b[axis] : product.batch_a[axis]);
  if (!broadcasts_to(product.batch_b, product.batch)) {
    throw Error("a is {} and b is {}: their leading axes differ, and neither is 1", to_string(operands[0]),
                to_string(operands[1]));
  }

  product.result = {product.precision == Precision::f64  ? DType::f64
                    : product.precision == Precision::i8 ? DType::i32
                                                         : DType::f32,
                    product.batch};
  if (a.size() > 1) product.result.shape.push_back(product.rows);
  if (b.size() > 1) product.result.shape.push_back(product.columns);
  if (operands.size() > 2 && !broadcasts_to(operands[2].shape, product.result.shape)) {
    throw Error("c is {}: expected a shape that broadcasts to the product's, {}", to_string(operands[2]),
                to_string(product.result.shape));
  }
  return product;
}

Demand demand_of(const MatmulWork& work, std::span<const TensorType> operands) {
  const Product product = product_of(work, operands);
  Demand demand{
      .results = {product.result},
      .operations = 2.0 * static_cast<double>(element_count(product.result.shape)) * static_cast<double>(product.depth),
      .memory_bytes = static_cast<double>(product.result.byte_size())};
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const bool shared = (i == 0 && work.shared_a) || (i == 1 && work.shared_b);
    (shared ? demand.resident_bytes : demand.memory_bytes) += static_cast<double>(operands[i].byte_size());
  }
  return demand;
}

std::int64_t broadcast_source(std::span<const std::int64_t> shape, std::span<const std::int64_t> target,
                              std::int64_t position) {
  std::int64_t source = 0;
  std::int64_t stride = 1;
  for (std::size_t back = 1; back <= shape.size(); ++back) {
    const std::int64_t extent = shape[shape.size() - back];
    source += position % target[target.size() - back] % extent * stride;
    position /= target[target.size() - back];
    stride *= extent;
  }
  return source;
}

}  // namespace triroute
