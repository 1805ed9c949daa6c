// The passes over a product's operands and result that are not the product itself.
#pragma once

#include "work/work.hpp"

namespace triroute {

/// A route in the job's own precision narrows no item, whatever that item's type. Bytes are always exact.
Precision arithmetic_for(const Work& work, Precision route, const Product& product);

/// `tensor` itself where it already has that type.
Tensor converted(const Tensor& tensor, DType dtype);

/// An f32 tensor's values rounded to bf16 or f16, and still stored as f32.
Tensor rounded(const Tensor& tensor, Precision precision);

/// An f32 tensor's values rounded to bf16, two bytes each.
Tensor as_bf16(const Tensor& tensor);

/// Writes a tensor's values to `to` in a floating `precision`, of `element_size` bytes each. tf32 is stored as f32.
void store_as(const Tensor& tensor, Precision precision, std::byte* to);

/// Adds `c`, broadcast, to a result of f64, f32 or i32.
void add_to(const Tensor& result, const Tensor& c);

}  // namespace triroute
