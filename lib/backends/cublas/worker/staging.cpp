#include "backends/cublas/worker/staging.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "work/matmul_elements.hpp"

namespace triroute::cublas {
namespace {

constexpr std::uint32_t kUnsignedOffset = 128;

bool is_unsigned(const Arrangement& arrangement, int side) {
  return arrangement.precision == Precision::i8 && arrangement.types[side].dtype == DType::u8;
}

/// The padding is left as it is, since cuBLAS is told the true extents.
void pack_floats(const Matrices& matrices, Precision precision, const Tensor& tensor, std::byte* to) {
  store_as(tensor, precision, to);
  const std::size_t length = matrices.length * matrices.element_size;
  const std::size_t pitch = matrices.pitch * matrices.element_size;
  for (std::int64_t line = matrices.count * matrices.lines - 1; line > 0 && pitch != length; --line)
    std::memmove(to + line * pitch, to + line * length, length);
}

/// In tiles, so that neither side of the turn strides through all of memory.
void pack_turned(const Matrices& matrices, const std::byte* from, std::byte flip, std::byte* to) {
  constexpr std::int64_t kTile = 64;
  const std::int64_t lines = matrices.lines, length = matrices.length, pitch = matrices.pitch;
  for (std::int64_t first = 0; first < length; first += kTile) {
    const std::int64_t end = std::min(first + kTile, length);
    for (std::int64_t line = 0; line < lines; ++line) {
      for (std::int64_t i = first; i < end; ++i) to[line * pitch + i] = from[i * lines + line] ^ flip;
    }
  }
}

/// The padding is multiplied too, so it is zero.
void pack_bytes(const Matrices& matrices, const Tensor& tensor, std::byte* to) {
  const auto flip = static_cast<std::byte>(tensor.dtype == DType::u8 ? kUnsignedOffset : 0);
  if (tensor.bytes.size() != matrices.bytes()) std::fill_n(to, matrices.bytes(), std::byte{});
  for (std::int64_t matrix = 0; matrix < matrices.count; ++matrix, to += matrices.stride()) {
    const std::byte* from = tensor.bytes.data() + matrix * matrices.lines * matrices.length;
    if (matrices.turned) pack_turned(matrices, from, flip, to);
    for (std::int64_t line = 0; line < matrices.lines && !matrices.turned; ++line, from += matrices.length)
      std::transform(from, from + matrices.length, to + line * matrices.pitch,
                     [flip](std::byte x) { return x ^ flip; });
  }
}

/// (a + p)(b + q) = ab + qa + pb + pq, summed along the depth and wrapping as i32 does.
void restore_offsets(const Arrangement& arrangement, std::array<const LineSums*, 2> sums, const Tensor& result) {
  const Product& product = arrangement.product;
  const std::uint32_t p = is_unsigned(arrangement, 0) ? kUnsignedOffset : 0;
  const std::uint32_t q = is_unsigned(arrangement, 1) ? kUnsignedOffset : 0;
  std::uint32_t* value = result.elements<std::uint32_t>().data();
  for (std::int64_t matrix = 0; matrix < arrangement.result.count; ++matrix) {
    const std::int64_t first_row = broadcast_source(product.batch_a, product.batch, matrix) * product.rows;
    const std::int64_t first_column = broadcast_source(product.batch_b, product.batch, matrix) * product.columns;
    for (std::int64_t row = 0; row < product.rows; ++row) {
      const std::uint32_t of_row = q == 0 ? 0 : q * ((*sums[0])[first_row + row] + p * product.depth);
      for (std::int64_t column = 0; column < product.columns; ++column)
        *value++ += of_row + (p == 0 ? 0 : p * (*sums[1])[first_column + column]);
    }
  }
}

}  // namespace

LineSums pack(const Arrangement& arrangement, int side, const Tensor& tensor, std::byte* to) {
  const Matrices& matrices = arrangement.factors[side];
  if (arrangement.precision == Precision::i8) {
    pack_bytes(matrices, tensor, to);
  } else {
    pack_floats(matrices, arrangement.precision, tensor, to);
  }
  LineSums sums(is_unsigned(arrangement, 1 - side) ? matrices.count * matrices.lines : 0);
  for (std::int64_t i = 0; i < std::ssize(sums); ++i) {
    const auto* line = reinterpret_cast<const std::int8_t*>(to) + i / matrices.lines * matrices.stride() +
                       i % matrices.lines * matrices.pitch;
    sums[i] = std::accumulate(line, line + matrices.length, std::uint32_t{0});
  }
  return sums;
}

Tensor unpack(const Arrangement& arrangement, const std::byte* from, std::array<const LineSums*, 2> sums,
              std::span<const Tensor> operands) {
  const Matrices& matrices = arrangement.result;
  const TensorType& type = arrangement.product.result;
  const DType computed = arrangement.precision == Precision::i8    ? DType::i32
                         : arrangement.precision == Precision::f64 ? DType::f64
                                                                   : DType::f32;
  Tensor result = Tensor::allocate(computed, type.shape);
  const std::size_t length = matrices.length * matrices.element_size;
  for (std::int64_t line = 0; line < matrices.count * matrices.lines; ++line)
    std::copy_n(from + line * matrices.pitch * matrices.element_size, length, result.bytes.data() + line * length);
  if (is_unsigned(arrangement, 0) || is_unsigned(arrangement, 1)) restore_offsets(arrangement, sums, result);
  result = converted(result, type.dtype);
  // Here it costs one pass; on the card it would first have to cross the link at the result's size.
  if (operands.size() > 2) add_to(result, operands[2]);
  return result;
}

}  // namespace triroute::cublas
