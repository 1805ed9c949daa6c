#include "core/tensor.hpp"

#include <fmt/format.h>

namespace triroute {

std::int64_t element_count(std::span<const std::int64_t> shape) {
  constexpr std::int64_t kMost = std::int64_t{1} << 56;
  std::int64_t count = 1;
  bool empty = false;
  // The other extents of an empty array are bounded too, since sizes are worked out from them.
  for (const std::int64_t extent : shape) {
    empty = empty || extent == 0;
    if (extent < 0 || __builtin_mul_overflow(count, extent == 0 ? 1 : extent, &count) || count > kMost) {
      throw Error("no array can have the shape ({})", fmt::join(shape, ", "));
    }
  }
  return empty ? 0 : count;
}

std::string to_string(const Shape& shape) { return fmt::format("({})", fmt::join(shape, ", ")); }

std::string to_string(const TensorType& type) {
  return fmt::format("{} {}", name_of(type.dtype), to_string(type.shape));
}

Tensor Tensor::allocate(DType dtype, Shape shape) {
  const std::size_t size = element_count(shape) * size_of(dtype);
  return {dtype, std::move(shape), Bytes::allocate(size)};
}

Tensor Tensor::row(std::int64_t index) const {
  const std::size_t size = bytes.size() / shape.front();
  return {dtype, Shape(shape.begin() + 1, shape.end()), bytes.slice(index * size, size)};
}

}  // namespace triroute
