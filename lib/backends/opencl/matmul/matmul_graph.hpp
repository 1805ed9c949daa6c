// a * b + c as a graph, which then runs as a model does.
#pragma once

#include "work/onnx/graph.hpp"
#include "work/work.hpp"

namespace triroute::opencl {

/// For a route in `precision`. `operands` may be placeholders. Throws Error where they do not go together.
nn::Graph matmul_graph(const Work& work, Precision precision, std::span<const Tensor> operands);

}  // namespace triroute::opencl
