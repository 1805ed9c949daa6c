// What is done to a graph between translating and lowering it, whatever the device. Batch first, then fuse.
#pragma once

#include "work/demand.hpp"
#include "work/onnx/graph.hpp"

namespace triroute::nn {

/// The graph for `count` items whose inputs, and outputs, follow one another along axis 0.
/// Nothing, where an operation would let one item's data reach another's.
std::optional<Graph> batched(Graph single, std::int64_t count);

/// Makes `node`'s result a constant, if its inputs are and it is light enough. Returns whether it did.
bool fold(Graph& graph, const Node& node);

/// Replaces every node that can be folded.
void fold_constants(Graph& graph);

/// Replaces GELU, swish, hard swish and layer normalisation that an exporter wrote out in parts.
void recognise_patterns(Graph& graph);

/// Does both of those, folds scales such as batch normalisation's into weights, and moves the maps that follow a
/// convolution, product, normalisation or other map into its epilogue.
void fuse(Graph& graph);

/// Whether a product's epilogue starts by adding a constant that is spelt out for each channel.
bool has_bias(const Graph& graph, const Node& product);

/// A product's constant weights. `fuse` leaves the factors that it folds into a convolution's as a third input, and
/// they are applied here, one layer at a time, so that no second copy of all the weights is ever held.
Tensor weights_of(const Graph& graph, const Node& product);

/// A multiply-add counts as two.
double operations_in(const Graph& graph, const Node& node);

/// What one run of a graph asks of a device.
Demand demand_of(const Graph& graph);

}  // namespace triroute::nn
