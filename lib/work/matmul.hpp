// What a * b + c means, on any device: NumPy's matmul, with c broadcast over the product.
#pragma once

#include <span>

#include "work/demand.hpp"
#include "work/precision.hpp"

namespace triroute {

/// An item's operands are a, b and perhaps c, in that order.
struct MatmulWork {
  bool transpose_a = false;
  bool transpose_b = false;

  // Set when the job is opened: whether every item has the same one.
  bool shared_a = false;
  bool shared_b = false;
};

/// One item's product, with vectors taken as matrices and the leading axes brought to one rank.
struct Product {
  std::int64_t rows = 0;
  std::int64_t depth = 0;
  std::int64_t columns = 0;
  Shape batch;  ///< of the result
  Shape batch_a;
  Shape batch_b;
  bool transpose_a = false;
  bool transpose_b = false;
  TensorType result;
  /// The arithmetic that loses nothing of the data: f64, f32 (for f16 too) or i8.
  Precision precision = Precision::f32;
};

/// Throws Error, naming the operand, where the types or shapes do not go together.
Product product_of(const MatmulWork& work, std::span<const TensorType> operands);

Demand demand_of(const MatmulWork& work, std::span<const TensorType> operands);

/// The element of an array of `shape` that lands at `position` when it is broadcast to `target`, both row-major.
std::int64_t broadcast_source(std::span<const std::int64_t> shape, std::span<const std::int64_t> target,
                              std::int64_t position);

}  // namespace triroute
