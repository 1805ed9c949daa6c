// The light operations in plain C++: for folding constants, and as the glue between a library's primitives.
#pragma once

#include "core/error.hpp"
#include "work/onnx/elements.hpp"

namespace triroute::nn {

/// False for convolutions, products, pooling, softmax and normalisation, which only back ends run.
bool can_evaluate(const Operation& operation);

/// `Map`, `Concat` and `Pad` take any layouts; the rest need row-major ones.
/// Throws Error where the data is at fault: an index out of range, or an integer divided by zero.
void evaluate(const Operation& operation, std::span<const View> inputs, const View& output);

/// Those errors, in the same words on every device.
Error bad_index(std::int64_t index, std::int64_t extent);
Error division_by_zero();

/// In one pass. Each map after the first takes the f32 result so far, and then the next of `inputs` if it needs two.
void evaluate_maps(std::span<const Map> chain, std::span<const View> inputs, const View& output);

}  // namespace triroute::nn
