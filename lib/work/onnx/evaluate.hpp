// The light operations in plain C++: for folding constants, and as the glue between a library's primitives.
#pragma once

#include "work/onnx/elements.hpp"

namespace triroute::nn {

/// False for convolutions, products, pooling, softmax and normalisation, which only back ends run.
bool can_evaluate(const Operation& operation);

/// `Map`, `Concat` and `Pad` take any layouts; the rest need row-major ones.
/// Throws Error where the data is at fault: an index out of range, or an integer divided by zero.
void evaluate(const Operation& operation, std::span<const View> inputs, const View& output);

void evaluate_map(const Map& map, std::span<const View> inputs, const View& output);

}  // namespace triroute::nn
