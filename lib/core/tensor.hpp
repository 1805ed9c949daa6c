#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/bytes.hpp"
#include "core/keywords.hpp"

namespace triroute {

enum class DType { f16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64, boolean };
template <>
inline constexpr auto kKeywords<DType> =
    keywords("f16", "f32", "f64", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "bool");

using Half = _Float16;

/// Calls `function(T{})` with the C++ type that stores `dtype`.
template <typename Function>
decltype(auto) visit_dtype(DType dtype, Function&& function) {
  // NOLINTBEGIN(bugprone-branch-clone): the branches differ in type
  switch (dtype) {
    case DType::f16:
      return function(Half{});
    case DType::f32:
      return function(float{});
    case DType::f64:
      return function(double{});
    case DType::i8:
      return function(std::int8_t{});
    case DType::i16:
      return function(std::int16_t{});
    case DType::i32:
      return function(std::int32_t{});
    case DType::i64:
      return function(std::int64_t{});
    case DType::u8:
      return function(std::uint8_t{});
    case DType::u16:
      return function(std::uint16_t{});
    case DType::u32:
      return function(std::uint32_t{});
    case DType::u64:
      return function(std::uint64_t{});
    case DType::boolean:
      break;
  }
  // NOLINTEND(bugprone-branch-clone)
  return function(bool{});
}

inline std::size_t size_of(DType dtype) {
  return visit_dtype(dtype, [](auto element) { return sizeof element; });
}
inline bool is_floating(DType dtype) { return dtype <= DType::f64; }

using Shape = std::vector<std::int64_t>;

/// Throws Error where an extent is negative or the product is beyond any memory.
std::int64_t element_count(std::span<const std::int64_t> shape);

/// "(3, 224, 224)".
std::string to_string(const Shape& shape);

struct TensorType {
  DType dtype = DType::u8;
  Shape shape;

  std::size_t byte_size() const { return element_count(shape) * size_of(dtype); }
  bool operator==(const TensorType&) const = default;
};

/// "f32 (3, 224, 224)".
std::string to_string(const TensorType& type);

/// A dense row-major array in host memory. Copies share their elements, which only their maker writes.
struct Tensor {
  DType dtype = DType::u8;
  Shape shape;
  Bytes bytes;

  /// The elements are not initialised.
  static Tensor allocate(DType dtype, Shape shape);

  TensorType type() const { return {dtype, shape}; }

  template <typename T>
  std::span<T> elements() const {
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  /// One index of axis 0, sharing this tensor's elements.
  Tensor row(std::int64_t index) const;
};

}  // namespace triroute
