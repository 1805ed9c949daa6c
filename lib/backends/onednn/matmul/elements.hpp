// The passes over a product's operands and result that are not the product itself.
#pragma once

#include "core/tensor.hpp"
#include "work/precision.hpp"

namespace triroute::onednn {

/// `tensor` itself where it already has that type.
Tensor converted(const Tensor& tensor, DType dtype);

/// An f32 tensor's values rounded to bf16 or f16, and still stored as f32.
Tensor rounded(const Tensor& tensor, Precision precision);

/// An f32 tensor's values rounded to bf16, two bytes each.
Tensor as_bf16(const Tensor& tensor);

/// Adds `c`, broadcast, to a result of f64, f32 or i32.
void add_to(const Tensor& result, const Tensor& c);

}  // namespace triroute::onednn
