// Walking and converting the elements of arrays in host memory.
#pragma once

#include <cmath>
#include <functional>
#include <span>

#include "work/onnx/layout.hpp"

namespace triroute::nn {

struct View {
  std::byte* base = nullptr;
  DType dtype = DType::f32;
  Layout layout;

  static View of(const Tensor& tensor) { return {tensor.bytes.data(), tensor.dtype, Layout::row_major(tensor.shape)}; }
  const Shape& shape() const { return layout.shape; }
  std::byte* first() const { return base + layout.offset * static_cast<std::int64_t>(size_of(dtype)); }
  View with(Layout other) const { return {base, dtype, std::move(other)}; }
};

/// Evenly spaced elements.
struct Row {
  std::byte* first = nullptr;
  std::int64_t step = 0;  ///< in bytes
  DType dtype = DType::f32;

  Row from(std::int64_t index) const { return {first + index * step, step, dtype}; }
};

/// Covers views of one shape with rows as long as their layouts allow, in the order that suits the first.
void for_each_row(std::span<const View> views, const std::function<void(const Row*, std::int64_t count)>& visit);

/// Between views of one shape and element size.
void copy(const View& from, const View& to);

/// Whether a copy weaves a few runs into one, as channel shuffles and colour planes do. `copy` is quick at that in f32.
bool interleaves(const Layout& from, const Layout& to);

/// Arithmetic is done in float, double, int64_t or uint64_t, so that each loop is compiled for few types.
template <typename Number>
void load(const Row& row, std::int64_t count, Number* numbers);
template <typename Number>
void store(const Number* numbers, std::int64_t count, const Row& row);

/// Whether it is NaN, for any type of number.
template <typename Number>
bool is_missing(Number number) {
  return std::is_floating_point_v<Number> && std::isnan(number);
}

/// Calls `visit(Number{})` with the 64-bit type that holds every value of `dtype`.
template <typename Visit>
void visit_wide(DType dtype, Visit&& visit) {
  if (is_floating(dtype)) return visit(double{});
  if (dtype == DType::u64) return visit(std::uint64_t{});
  visit(std::int64_t{});
}

template <typename Number>
std::vector<Number> numbers_of(const Tensor& tensor) {
  std::vector<Number> numbers(element_count(tensor.shape));
  load({tensor.bytes.data(), static_cast<std::int64_t>(size_of(tensor.dtype)), tensor.dtype}, std::ssize(numbers),
       numbers.data());
  return numbers;
}

template <typename Number>
Tensor tensor_of(DType dtype, Shape shape, const std::vector<Number>& numbers) {
  Tensor tensor = Tensor::allocate(dtype, std::move(shape));
  store(numbers.data(), std::ssize(numbers), {tensor.bytes.data(), static_cast<std::int64_t>(size_of(dtype)), dtype});
  return tensor;
}

}  // namespace triroute::nn
