#include "work/matmul_elements.hpp"

#include <algorithm>

#include "core/vector_clones.hpp"

namespace triroute {
namespace {

/// To nearest, ties to even. A NaN must not be carried into infinity.
inline std::uint16_t bf16_bits(std::uint32_t bits) {
  return ((bits & 0x7FFFFFFFU) > 0x7F800000U ? bits | 0x400000U : bits + 0x7FFFU + ((bits >> 16U) & 1U)) >> 16U;
}

TRIROUTE_VECTOR_CLONES void narrow_to_bf16(const std::uint32_t* from, std::uint16_t* to, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) to[i] = bf16_bits(from[i]);
}

/// The compiler's own conversions of f16 are a call for each element.
TRIROUTE_VECTOR_CLONES void narrow_to_f16(const std::uint32_t* from, std::uint16_t* to, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint32_t magnitude = from[i] & 0x7FFFFFFFU;
    // Adding a half leaves a tiny value rounded, in the lowest bits.
    const auto subnormal = __builtin_bit_cast(std::uint32_t, __builtin_bit_cast(float, magnitude) + 0.5F) & 0xFFFFU;
    const std::uint32_t normal = (magnitude - 0x38000000U + 0xFFFU + ((magnitude >> 13U) & 1U)) >> 13U;
    const std::uint32_t finite = magnitude < 0x38800000U ? subnormal : std::min(normal, 0x7C00U);
    to[i] = (from[i] >> 16U & 0x8000U) | (magnitude > 0x7F800000U ? 0x7E00U : finite);
  }
}

TRIROUTE_VECTOR_CLONES void widen_f16(const std::uint16_t* from, std::uint32_t* to, std::size_t count) {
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
    for (std::int64_t i = 0; i < length; ++i) values[row + i] += addend[i * step];
  }
}

}  // namespace

Precision arithmetic_for(const Work& work, Precision route, const Product& product) {
  return route == work.precision || product.precision == Precision::i8 ? product.precision : route;
}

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
    store_as(tensor, Precision::f16, out.bytes.data());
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
  store_as(tensor, Precision::bf16, out.bytes.data());
  return out;
}

void store_as(const Tensor& tensor, Precision precision, std::byte* to) {
  const bool is_stored_so = precision == Precision::f16 && tensor.dtype == DType::f16;
  const Tensor wide = is_stored_so ? tensor : converted(tensor, precision == Precision::f64 ? DType::f64 : DType::f32);
  if (is_stored_so || precision < Precision::bf16) {
    std::copy_n(wide.bytes.data(), wide.bytes.size(), to);
    return;
  }
  const std::span<std::uint32_t> bits = wide.elements<std::uint32_t>();
  (precision == Precision::bf16 ? narrow_to_bf16 : narrow_to_f16)(bits.data(), reinterpret_cast<std::uint16_t*>(to),
                                                                  bits.size());
}

void add_to(const Tensor& result, const Tensor& c) {
  const Tensor addend = converted(c, result.dtype);
  if (result.dtype == DType::f64) return add_rows<double>(result, addend);
  if (result.dtype == DType::f32) return add_rows<float>(result, addend);
  add_rows<std::uint32_t>(result, addend);
}

}  // namespace triroute
