// Every kernel reads any layout, so values stay where they were made, and views cost nothing.
#include "backends/opencl/model/lowering.hpp"

namespace triroute::opencl::model {
namespace {

using nn::Layout;

constexpr KernelName kGather{"gather", "model_indexing.cl"};
constexpr KernelName kScatter{"scatter", "model_indexing.cl"};

class NodeLowering {
 public:
  NodeLowering(Builder& builder, const nn::Node& node)
      : builder_(builder), node_(node), first_(operand(0)), shape_(builder.graph().shape(node.output)) {}

  Placed operator()(const nn::Conv&) { return lower_convolution(builder_, node_); }
  Placed operator()(const nn::MatMul&) { return lower_matmul(builder_, node_); }
  Placed operator()(const nn::Pool&) { return lower_pool(builder_, node_); }
  Placed operator()(const nn::Reduce& reduce) { return lower_reduction(builder_, node_, reduce); }
  Placed operator()(const nn::Softmax&) { return lower_softmax(builder_, node_); }
  Placed operator()(const nn::LayerNorm&) { return lower_layer_norm(builder_, node_); }
  Placed operator()(const nn::RunningSum&) { return lower_running_sum(builder_, node_); }
  Placed operator()(const nn::Sort&) { return lower_sort(builder_, node_); }

  Placed operator()(const nn::Transpose&) { return view(); }
  Placed operator()(const nn::Slice&) { return view(); }
  Placed operator()(const nn::Expand&) { return view(); }
  Placed operator()(const nn::Reshape&) { return builder_.reshaped(first_, shape_); }

  Placed operator()(const nn::Map& map) {
    std::vector<MapStep> steps = builder_.epilogue_of(node_);
    steps.insert(steps.begin(), {map});
    for (std::size_t i = 1; i < node_.inputs.size(); ++i) steps.front().operands.push_back(operand(i));
    Placed result = allocate_like(node_.reads());
    const bool in_f32 = steps.size() > 1 || builder_.graph().dtype(node_.output) == DType::f32;
    builder_.add_maps(first_, steps, result,
                      in_f32 ? DType::f32 : number_type_for(operand(node_.inputs.size() - 1).dtype));
    return result;
  }

  Placed operator()(const nn::Concat& concat) {
    Placed result = allocate_like(node_.inputs);
    nn::Slice place{.axis = concat.axis};
    for (const nn::ValueId id : node_.inputs) {
      const std::int64_t extent = builder_.graph().shape(id)[concat.axis];
      builder_.add_copy(builder_.at(id), result.with(result.layout.sliced(place, extent)));
      place.start += extent;
    }
    return result;
  }

  Placed operator()(const nn::Pad& pad) {
    Placed result = allocate_like({node_.inputs[0]});
    builder_.add_copy(operand(1).with({shape_, Shape(shape_.size()), operand(1).layout.offset}), result);
    Layout inside = result.layout;
    for (const int axis : nn::all_axes(shape_.size()))
      inside = inside.sliced({axis, pad.before[axis]}, first_.layout.shape[axis]);
    builder_.add_copy(first_, result.with(inside));
    return result;
  }

  Placed operator()(const nn::Gather& gather) {
    // Over the result's axes, the data stands still along those of the indices, and the indices along all others.
    const Layout& indices = operand(1).layout;
    Layout starts{shape_, first_.layout.strides, first_.layout.offset};
    starts.strides.insert(starts.strides.erase(starts.strides.begin() + gather.axis), indices.shape.size(), 0);
    Layout picks{shape_, Shape(shape_.size()), indices.offset};
    std::ranges::copy(indices.strides, picks.strides.begin() + gather.axis);
    const bool keeps_rank = indices.shape.size() == 1;
    return gathered(
        gather.axis, starts, picks,
        keeps_rank ? allocate_like({node_.inputs[0]}) : builder_.allocate_result(node_, Layout::row_major(shape_)));
  }

  Placed operator()(const nn::GatherElements& gather) {
    Layout starts{shape_, first_.layout.strides, first_.layout.offset};
    starts.strides[gather.axis] = 0;
    return gathered(gather.axis, starts, operand(1).layout, allocate_like({node_.inputs[1]}));
  }

  Placed operator()(const nn::Scatter& scatter) {
    Placed result = allocate_like({node_.inputs[0]});
    builder_.add_copy(first_, result);
    const int axis = scatter.axis;
    const Layout& indices = operand(1).layout;
    const Layout& updates = operand(2).layout;
    const auto starts_of = [&](const Layout& layout) { return line_starts(layout, axis, axis, indices.order()); };
    const std::int64_t lines = element_count(starts_of(indices).shape);
    KernelCall call(kScatter, number_type_for(result.dtype), result);
    if (scatter.combine) call.define("COMBINE", function_name(*scatter.combine));
    call.integer(lines).integer(indices.shape[axis]);
    call.walk(starts_of({indices.shape, result.layout.strides})).integer(shape_[axis]);
    call.integer(result.layout.strides[axis]);
    call.buffer("indices", operand(1)).walk(starts_of(indices)).integer(indices.strides[axis]);
    call.buffer("data", operand(2)).walk(starts_of(updates)).integer(updates.strides[axis]);
    builder_.add(call, lines);
    return result;
  }

 private:
  const Placed& operand(std::size_t index) const { return builder_.at(node_.inputs[index]); }

  Placed view() const { return first_.with(nn::view_through(node_.operation, first_.layout, shape_).value()); }

  Placed allocate_like(const std::vector<nn::ValueId>& operands) {
    std::vector<nn::Precedent> precedents;
    precedents.reserve(operands.size());
    for (const nn::ValueId id : operands)
      precedents.push_back({builder_.at(id).layout, builder_.is_constant(builder_.at(id))});
    return builder_.allocate_result(node_, nn::layout_like(precedents, shape_));
  }

  Placed gathered(int axis, const Layout& starts, const Layout& picks, Placed result) {
    const nn::Axes order = result.layout.order();
    KernelCall call(kGather, number_type_for(first_.dtype), result, builder_.epilogue_of(node_));
    call.integer(element_count(shape_)).buffer("data", first_).walk(starts.transposed(order));
    call.integer(first_.layout.shape[axis]).integer(first_.layout.strides[axis]);
    call.buffer("indices", operand(1)).walk(picks.transposed(order));
    builder_.add(call, element_count(shape_));
    return result;
  }

  Builder& builder_;
  const nn::Node& node_;
  const Placed& first_;
  const Shape& shape_;
};

}  // namespace

Plan lower(const nn::Graph& graph, const Limits& limits, bool narrow) {
  Builder builder(graph, limits, narrow);
  for (const nn::Node& node : graph.nodes)
    builder.lower_node(node, [&] { return std::visit(NodeLowering(builder, node), node.operation); });
  return builder.finish();
}

}  // namespace triroute::opencl::model
