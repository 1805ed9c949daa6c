// Follows the axis that holds the items through every operation.
#include <algorithm>

#include "work/onnx/passes.hpp"

namespace triroute::nn {
namespace {

/// For a value that all items share.
constexpr int kShared = -1;
/// For a result in which items would meet.
constexpr int kMixed = -2;

/// The items' axis in one node's result, where some input has one.
class AxisRule {
 public:
  AxisRule(const Graph& graph, const std::vector<int>& axes, const Node& node)
      : graph_(graph), axes_(axes), node_(node), first_(axes[node.inputs[0]]), result_(graph.shape(node.output)) {}

  int operator()(const Map&) const { return common(); }
  int operator()(const Expand&) const { return common(); }
  int operator()(const Concat& concat) const { return unless_on(concat.axis, common()); }
  int operator()(const Slice& slice) const { return unless_on(slice.axis, first_); }
  int operator()(const RunningSum& sum) const { return unless_on(sum.axis, first_); }
  int operator()(const Sort& sort) const { return unless_on(sort.axis, first_); }
  int operator()(const Softmax& softmax) const { return unless_on(softmax.axis, first_); }
  int operator()(const LayerNorm&) const { return unless_on(last(), first_); }
  int operator()(const Reduce& reduce) const { return first_ < reduce.first || first_ > reduce.last ? first_ : kMixed; }
  int operator()(const Pool&) const { return first_ == 0 ? 0 : kMixed; }
  int operator()(const Conv&) const { return first_ == 0 && is_shared(1) ? 0 : kMixed; }
  int operator()(const Pad&) const { return is_shared(1) && operand(0)[first_] == result_[first_] ? first_ : kMixed; }
  int operator()(const GatherElements& gather) const {
    return is_shared(0) || is_shared(1) ? kMixed : unless_on(gather.axis, common());
  }
  int operator()(const Scatter&) const { return kMixed; }

  int operator()(const Transpose& transpose) const {
    return static_cast<int>(std::find(transpose.order.begin(), transpose.order.end(), first_) -
                            transpose.order.begin());
  }

  /// Memory keeps its order, so the items' axis is one with as many elements outside it as before.
  int operator()(const Reshape&) const {
    for (int axis = 0; axis <= last(); ++axis) {
      if (extent_of(result_, 0, axis) == extent_of(operand(0), 0, first_)) return axis;
    }
    return kMixed;
  }

  int operator()(const Gather& gather) const {
    if (is_shared(0)) return gather.axis + axes_[node_.inputs[1]];
    if (!is_shared(1) || first_ == gather.axis) return kMixed;
    return first_ < gather.axis ? first_ : first_ + static_cast<int>(operand(1).size()) - 1;
  }

  int operator()(const MatMul&) const {
    if (is_shared(1) && (operand(1).size() == 2 || first_ == last() - 1)) return unless_on(last(), first_);
    const int axis = operand(1).size() == result_.size() ? common() : kMixed;
    return axis < last() - 1 ? axis : kMixed;
  }

 private:
  int last() const { return static_cast<int>(result_.size()) - 1; }
  const Shape& operand(std::size_t index) const { return graph_.shape(node_.inputs[index]); }
  bool is_shared(std::size_t index) const { return axes_[node_.inputs[index]] == kShared; }
  static int unless_on(int worked_on, int axis) { return axis == worked_on ? kMixed : axis; }

  /// The axis on which operands of one rank agree: those with items fill it, and shared ones repeat along it.
  int common() const {
    int axis = kShared;
    for (const ValueId id : node_.inputs) axis = std::max(axis, axes_[id]);
    const auto agrees = [&](ValueId id) {
      const std::int64_t extent = graph_.shape(id)[axis];
      return axes_[id] == kShared ? extent == 1 : axes_[id] == axis && extent == result_[axis];
    };
    return std::all_of(node_.inputs.begin(), node_.inputs.end(), agrees) ? axis : kMixed;
  }

  const Graph& graph_;
  const std::vector<int>& axes_;
  const Node& node_;
  int first_;
  const Shape& result_;
};

std::optional<std::vector<int>> item_axes(const Graph& graph) {
  std::vector<int> axes(graph.values.size(), kShared);
  for (const ValueId id : graph.inputs) {
    if (graph.shape(id).empty() || graph.values[id].constant) return std::nullopt;
    axes[id] = 0;
  }
  for (const Node& node : graph.nodes) {
    if (std::all_of(node.inputs.begin(), node.inputs.end(), [&](ValueId id) { return axes[id] == kShared; })) continue;
    axes[node.output] = std::visit(AxisRule(graph, axes, node), node.operation);
    if (axes[node.output] == kMixed) return std::nullopt;
  }
  for (const ValueId id : graph.outputs) {
    if (axes[id] == kShared || extent_of(graph.shape(id), 0, axes[id]) != 1) return std::nullopt;
  }
  return axes;
}

}  // namespace

std::optional<Graph> batched(Graph single, std::int64_t count) {
  const auto axes = item_axes(single);
  if (!axes) return std::nullopt;
  Graph graph = std::move(single);
  for (std::size_t id = 0; id < axes->size(); ++id) {
    if ((*axes)[id] != kShared) graph.values[id].type.shape[(*axes)[id]] *= count;
  }
  // Unlike a map, a concatenation does not repeat its shared parts by itself.
  for (Node& node : std::exchange(graph.nodes, {})) {
    const int axis = (*axes)[node.output];
    for (ValueId& part : node.inputs) {
      if (!node.as<Concat>() || axis == kShared || (*axes)[part] != kShared) continue;
      TensorType repeated = graph.values[part].type;
      repeated.shape[axis] = count;
      part = graph.nodes.emplace_back(Node{Expand{}, {part}, graph.add(repeated)}).output;
    }
    graph.nodes.push_back(std::move(node));
  }
  return graph;
}

}  // namespace triroute::nn
