#include "backends/onednn/matmul/elements.hpp"

#include <algorithm>

#include "core/vector_clones.hpp"
#include "work/matmul.hpp"

namespace triroute::onednn {
namespace {

/// To nearest, ties to even. A NaN must not be carried into infinity.
inline std::uint16_t bf16_bits(std::uint32_t bits) {
  return ((bits & 0x7FFFFFFFU) > 0x7F800000U ? bits | 0x400000U : bits + 0x7FFFU + ((bits >> 16U) & 1U)) >> 16U;
}

TRIROUTE_VECTOR_CLONES void narrow_to_bf16(const std::uint32_t* from, std::uint16_t* to, std::size_t count) {
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) to[i] = bf16_bits(from[i]);
}

/// The compiler's own conversion is a call for each element.
TRIROUTE_VECTOR_CLONES void widen_f16(const std::uint16_t* from, std::uint32_t* to, std::size_t count) {
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint32_t magnitude = (from[i] & 0x7FFFU) << 13U;
    const auto rescaled = __builtin_bit_cast(std::uint32_t, __builtin_bit_cast(float, magnitude) * 0x1p112F);
    to[i] = (from[i] & 0x8000U) << 16U | rescaled | (magnitude >= 0x0F800000U ? 0x7F800000U : 0U);
  }
}

template <typename To>
void convert_into(const Tensor& from, const Tensor& to) {
  visit_dtype(from.dtype, [&]<typename From>(From /*element*/) {
    // Through 64 bits, an integer that is too large wraps as it would in the processor's own i32 sums.
    using Step = std::conditional_t<std::is_integral_v<To>, std::int64_t, To>;
    std::ranges::transform(from.elements<From>(), to.elements<To>().begin(),
                           [](From value) { return static_cast<To>(static_cast<Step>(value)); });
  });
}

template <typename T>
void add_rows(const Tensor& result, const Tensor& c) {
  const std::int64_t length = result.shape.empty() ? 1 : result.shape.back();
  const std::int64_t step = c.shape.empty() || c.shape.back() == 1 ? 0 : 1;
  const std::span<T> values = result.elements<T>();
  for (std::int64_t row = 0; row < std::ssize(values); row += length) {
    const T* const addend = c.elements<T>().data() + broadcast_source(c.shape, result.shape, row);
#pragma omp simd
    for (std::int64_t i = 0; i < length; ++i) values[row + i] += addend[i * step];
  }
}

}  // namespace

Tensor converted(const Tensor& tensor, DType dtype) {
  if (tensor.dtype == dtype) return tensor;
  Tensor out = Tensor::allocate(dtype, tensor.shape);
  if (tensor.dtype == DType::f16 && dtype == DType::f32) {
    widen_f16(tensor.elements<std::uint16_t>().data(), out.elements<std::uint32_t>().data(),
              out.elements<float>().size());
  } else if (dtype == DType::f64) {
    convert_into<double>(tensor, out);
  } else if (dtype == DType::f32) {
    convert_into<float>(tensor, out);
  } else if (dtype == DType::f16) {
    convert_into<Half>(tensor, out);
  } else {
    convert_into<std::int32_t>(tensor, out);
  }
  return out;
}

Tensor rounded(const Tensor& tensor, Precision precision) {
  if (precision == Precision::f16) return converted(converted(tensor, DType::f16), DType::f32);
  Tensor out = Tensor::allocate(DType::f32, tensor.shape);
  std::ranges::transform(tensor.elements<std::uint32_t>(), out.elements<std::uint32_t>().begin(),
                         [](std::uint32_t bits) { return std::uint32_t{bf16_bits(bits)} << 16U; });
  return out;
}

Tensor as_bf16(const Tensor& tensor) {
  Tensor out = Tensor::allocate(DType::u16, tensor.shape);
  narrow_to_bf16(tensor.elements<std::uint32_t>().data(), out.elements<std::uint16_t>().data(),
                 tensor.elements<float>().size());
  return out;
}

void add_to(const Tensor& result, const Tensor& c) {
  const Tensor addend = converted(c, result.dtype);
  if (result.dtype == DType::f64) return add_rows<double>(result, addend);
  if (result.dtype == DType::f32) return add_rows<float>(result, addend);
  add_rows<std::uint32_t>(result, addend);
}

}  // namespace triroute::onednn
