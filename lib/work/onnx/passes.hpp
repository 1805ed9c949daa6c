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

/// Shrinks a convolution whose last rows or columns the pooling after it would leave out, as far as its padding allows.
void trim_unpooled_edges(Graph& graph);

/// Which maps a back end can do on a node's result before it is stored.
enum class Epilogues {
  of_a_library,  ///< the usual activations and sums after a product, and cheap maps after another
  generated,     ///< any map, after anything that computes
};

/// Does all of those, folds scales such as batch normalisation's into weights, and moves the maps that follow a
/// convolution, product, normalisation or other map into its epilogue.
void fuse(Graph& graph, Epilogues epilogues = Epilogues::of_a_library);

/// For each value, whether it can be kept in 16 bits because all that read it would narrow it anyway.
std::vector<bool> narrow_values(const Graph& graph, bool (*multiplies_narrow)(const Node&));

/// Whether a product's epilogue starts by adding a constant that is spelt out for each channel.
bool has_bias(const Graph& graph, const Node& product);

/// A product's constant weights. `fuse` leaves the factors that it folds into a convolution's as a third input, and
/// they are applied here, one layer at a time, so that no second copy of all the weights is ever held.
Tensor weights_of(const Graph& graph, const Node& product);

/// A multiply-add counts as two.
double operations_in(const Graph& graph, const Node& node);

/// The node with the most operations, if there is any.
const Node* heaviest_node(const Graph& graph);

/// What one run of a graph asks of a device.
Demand demand_of(const Graph& graph);

}  // namespace triroute::nn
