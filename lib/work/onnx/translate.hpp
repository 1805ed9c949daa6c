// From a model and one item's inputs to a graph with fixed shapes and folded constants.
#pragma once

#include <span>

#include "work/infer.hpp"
#include "work/onnx/graph.hpp"
#include "work/onnx/model.hpp"

namespace triroute::nn {

struct Obstacle {
  int node = 0;  ///< in the model's graph
  std::string operation;
  std::string reason;
};

struct Translation {
  /// Nothing where there are obstacles, or where shapes depend on inputs or elements that were not given.
  std::optional<Graph> graph;
  std::vector<Obstacle> obstacles;
};

/// `item` may be placeholders; with none at all, only operators and attributes are checked. Nodes that
/// `work.outputs` do not need are left out. Throws Invalid where the item does not fit the model.
Translation translate(const InferWork& work, std::optional<std::span<const Tensor>> item);

/// The same, where there must be a graph: throws Refusal with every obstacle.
Graph graph_for(const InferWork& work, std::span<const Tensor> item);

/// For the best that is known of a job's items: `typical` where that fits, else what the model declares.
Translation translate_typical(const InferWork& work, const std::optional<std::vector<TensorType>>& typical);

/// A line for each operator and reason, naming the nodes, after any that concern the model as a whole.
std::vector<std::string> explain(const Model& model, std::span<const Obstacle> obstacles);

/// Throws Refusal with every obstacle, if there is any.
void require_supported(const Model& model, const Translation& translation);

}  // namespace triroute::nn
