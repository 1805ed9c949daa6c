#include "work/onnx/graph.hpp"

#include <algorithm>

namespace triroute::nn {

std::vector<ValueId> Node::reads() const {
  std::vector<ValueId> ids = inputs;
  for (const Fused& fused : epilogue) {
    if (fused.operand) ids.push_back(*fused.operand);
  }
  return ids;
}

ValueId Graph::add(TensorType type) {
  values.push_back({std::move(type)});
  return static_cast<ValueId>(values.size()) - 1;
}

ValueId Graph::add(const Tensor& constant) {
  const ValueId id = add(constant.type());
  values[id].constant = constant;
  return id;
}

std::optional<float> Graph::scalar(ValueId id) const {
  const auto& constant = values[id].constant;
  if (!constant || constant->dtype != DType::f32 || constant->bytes.size() != sizeof(float)) return std::nullopt;
  return constant->elements<float>()[0];
}

bool Graph::is_per_channel(ValueId operand, const Node& node) const {
  const Shape& extents = shape(operand);
  return element_count(extents) == (node.as<Conv>() ? extents[1] : extents.back());
}

std::vector<int> Graph::producers() const {
  std::vector<int> made_by(values.size(), -1);
  for (std::size_t index = 0; index < nodes.size(); ++index) made_by[nodes[index].output] = static_cast<int>(index);
  return made_by;
}

std::vector<int> Graph::readers() const {
  std::vector<int> counts(values.size());
  for (const ValueId id : outputs) ++counts[id];
  for (const Node& node : nodes) {
    for (const ValueId id : node.reads()) ++counts[id];
  }
  return counts;
}

void Graph::prune() {
  std::vector<bool> needed(values.size());
  for (const ValueId id : inputs) needed[id] = true;
  for (const ValueId id : outputs) needed[id] = true;
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (!needed[node->output]) continue;
    for (const ValueId id : node->reads()) needed[id] = true;
  }
  std::erase_if(nodes, [&](const Node& node) { return !needed[node.output]; });
  for (std::size_t id = 0; id < values.size(); ++id) {
    if (!needed[id]) values[id].constant.reset();
  }
}

std::int64_t extent_of(const Shape& shape, std::size_t first, std::size_t end) {
  return element_count(std::span(shape).subspan(first, end - first));
}

}  // namespace triroute::nn
