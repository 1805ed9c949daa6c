// What is done to a graph between translating and lowering it, whatever the device. Batch first, then fuse.
#pragma once

#include "work/demand.hpp"
#include "work/onnx/graph.hpp"

namespace triroute::nn {

/// The graph for `count` items whose inputs, and outputs, follow one another along axis 0.
/// Nothing, where an operation would let one item's data reach another's.
std::optional<Graph> batched(Graph single, std::int64_t count);

/// Replaces GELU, swish, hard swish and layer normalisation that an exporter wrote out in parts.
void recognise_patterns(Graph& graph);

/// Recognises patterns, folds scales such as batch normalisation's into weights, and moves the maps that follow a
/// convolution, product or normalisation into its epilogue. A first `add` of one value a channel is the bias.
void fuse(Graph& graph);

/// A multiply-add counts as two.
double operations_in(const Graph& graph, const Node& node);

/// What one run of a graph asks of a device.
Demand demand_of(const Graph& graph);

}  // namespace triroute::nn
