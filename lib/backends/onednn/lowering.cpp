// Values stay in whatever layout they were made in, and are moved only for a step that cannot take it.
#include "backends/onednn/lowering.hpp"

#include <algorithm>

#include "backends/onednn/avx512/lowering.hpp"
#include "work/onnx/evaluate.hpp"

namespace triroute::onednn {
namespace {

using nn::Layout;

/// A dense array as a matrix whose rows are its innermost `length` elements.
Placed as_rows(const Placed& placed, std::int64_t length) {
  return placed.with({{element_count(placed.layout.shape) / length, length}, {length, 1}, placed.layout.offset});
}

Layout layout_like(const std::vector<Placed>& operands, const Shape& shape) {
  std::vector<nn::Precedent> precedents;
  precedents.reserve(operands.size());
  for (const Placed& operand : operands) precedents.push_back({operand.layout, operand.buffer < 0});
  return nn::layout_like(precedents, shape);
}

class NodeLowering {
 public:
  NodeLowering(Assembler& assembler, const nn::Node& node)
      : assembler_(assembler), node_(node), input_(node.inputs[0]), type_(assembler.graph().values[node.output].type) {}

  Placed operator()(const nn::Conv&) {
    if (suits_winograd(assembler_, node_)) return lower_winograd(assembler_, node_);
    if (auto own = avx512::lower_convolution(assembler_, node_)) return *std::move(own);
    return lower_convolution(assembler_, node_);
  }
  Placed operator()(const nn::MatMul&) { return lower_matmul(assembler_, node_); }

  Placed operator()(const nn::Transpose&) { return *view(); }
  Placed operator()(const nn::Slice&) { return *view(); }
  Placed operator()(const nn::Expand&) { return *view(); }
  Placed operator()(const nn::Pad&) {
    return evaluated(node_.operation, wide_operands(), layout_like({operand()}, type_.shape));
  }

  Placed operator()(const nn::Map& map) {
    std::vector chain{map};
    for (const nn::Fused& step : node_.epilogue) chain.push_back(step.map);
    return lower_map(assembler_, chain, wide_operands(), type_);
  }

  Placed operator()(const nn::Reshape&) {
    if (const auto free = view()) return *free;
    // A shuffle of channels would otherwise leave the layout that the convolutions on either side of it use.
    const Layout& from = operand().layout;
    Layout to = Layout::channels_last(type_.shape);
    if (type_.shape.size() != 4 || from.order().back() + 2 >= std::ssize(from.shape) || !to.reshaped(from.shape)) {
      to = Layout::row_major(type_.shape);
    }
    Placed result = assembler_.allocate(operand().with(to));
    assembler_.add_move(operand(), result.with(*to.reshaped(from.shape)));
    return result;
  }

  Placed operator()(const nn::Concat& concat) {
    std::vector<Placed> parts;
    parts.reserve(node_.inputs.size());
    for (const nn::ValueId id : node_.inputs) parts.push_back(assembler_.at(id));
    const bool narrow = std::all_of(parts.begin(), parts.end(), [](const Placed& part) { return part.narrow; });
    if (!narrow) parts = wide_operands();
    Placed result = assembler_.allocate({type_.dtype, layout_like(parts, type_.shape), narrow});
    assembler_.add_evaluation(concat, parts, result);
    return result;
  }

  Placed operator()(const nn::Gather& gather) {
    if (assembler_.graph().shape(node_.inputs[1]).size() != 1) return in_row_major();
    return in_memory_order(gather.axis, [](int axis) { return nn::Gather{axis}; });
  }

  Placed operator()(const nn::Reduce& reduce) {
    if (reduce.first != reduce.last) return in_row_major();
    return in_memory_order(reduce.first, [&](int axis) { return nn::Reduce{reduce.kind, axis, axis}; });
  }

  Placed operator()(const nn::Pool& pool) {
    const bool narrow = operand().narrow && assembler_.prefers_narrow(node_.output);
    const Placed data =
        assembler_.require(input_, {type_.dtype, Layout::channels_last(operand().layout.shape), narrow});
    Placed result = assembler_.allocate(data.with(Layout::channels_last(type_.shape)));
    const Argument from = assembler_.argument(DNNL_ARG_SRC, data);
    const Argument to = assembler_.argument(DNNL_ARG_DST, result);
    assembler_.add_primitive(ask_pooling(pool, from.descriptor, to.descriptor), {from, to});
    return result;
  }

  Placed operator()(const nn::Softmax& softmax) {
    if (auto own = avx512::lower_softmax(assembler_, node_)) return *std::move(own);
    return along_rows(softmax.axis, {}, [&](const Descriptor& rows) { return ask_softmax(rows, softmax.logarithm); });
  }

  Placed operator()(const nn::LayerNorm& norm) {
    auto flags = dnnl::normalization_flags::none;
    std::vector<Argument> affine;
    for (const nn::Fused& step : node_.epilogue) {
      const bool scales = step.map.function == nn::Function::mul;
      flags |= scales ? dnnl::normalization_flags::use_scale : dnnl::normalization_flags::use_shift;
      const Placed vector = assembler_.at(*step.operand).with(Layout::row_major({type_.shape.back()}));
      affine.push_back(assembler_.argument(scales ? DNNL_ARG_SCALE : DNNL_ARG_SHIFT, vector));
    }
    return along_rows(static_cast<int>(type_.shape.size()) - 1, affine,
                      [&](const Descriptor& rows) { return ask_layer_norm(rows, norm.epsilon, flags); });
  }

  template <typename Other>
  Placed operator()(const Other&) {
    return in_row_major();
  }

 private:
  Placed operand() const { return assembler_.at(input_); }

  std::vector<Placed> wide_operands() {
    std::vector<Placed> operands;
    for (const nn::ValueId id : node_.reads()) operands.push_back(assembler_.widened(id));
    return operands;
  }

  std::optional<Placed> view() const {
    const auto layout = nn::view_through(node_.operation, operand().layout, type_.shape);
    return layout ? std::optional(operand().with(*layout)) : std::nullopt;
  }

  Placed evaluated(const nn::Operation& operation, const std::vector<Placed>& operands, const Layout& layout) {
    Placed result = assembler_.allocate({type_.dtype, layout});
    assembler_.add_evaluation(operation, operands, result);
    return result;
  }

  Placed row_major(nn::ValueId id) { return assembler_.require(id, Layout::row_major(assembler_.graph().shape(id))); }

  Placed in_row_major() {
    std::vector<Placed> operands;
    operands.reserve(node_.inputs.size());
    for (const nn::ValueId id : node_.inputs) operands.push_back(row_major(id));
    return evaluated(node_.operation, operands, Layout::row_major(type_.shape));
  }

  /// An operation on one axis, with the axes renumbered so that its first operand is row-major as it lies.
  Placed in_memory_order(int axis, const std::function<nn::Operation(int)>& renumbered) {
    const nn::Axes order = operand().layout.order();
    const Placed data = assembler_.require(input_, operand().layout.compacted());
    std::vector operands{data.with(data.layout.transposed(order))};
    if (node_.inputs.size() > 1) operands.push_back(row_major(node_.inputs[1]));
    const Layout layout = Layout::dense(type_.shape, order);
    const auto position = static_cast<int>(std::find(order.begin(), order.end(), axis) - order.begin());
    return evaluated(renumbered(position), operands, layout.transposed(order)).with(layout);
  }

  /// A primitive that works along `axis`, which it wants innermost.
  Placed along_rows(int axis, std::vector<Argument> arguments,
                    const std::function<dnnl::primitive_desc(const Descriptor&)>& ask) {
    nn::Axes order = operand().layout.order();
    std::erase(order, axis);
    order.push_back(axis);
    const Placed data = assembler_.require(input_, Layout::dense(type_.shape, order));
    Placed result = assembler_.allocate(data);
    arguments.push_back(assembler_.argument(DNNL_ARG_SRC, as_rows(data, type_.shape[axis])));
    arguments.push_back(assembler_.argument(DNNL_ARG_DST, as_rows(result, type_.shape[axis])));
    assembler_.add_primitive(ask(arguments.back().descriptor), arguments);
    return result;
  }

  Assembler& assembler_;
  const nn::Node& node_;
  nn::ValueId input_;
  const TensorType& type_;
};

}  // namespace

Placed lower_map(Assembler& assembler, const std::vector<nn::Map>& chain, const std::vector<Placed>& operands,
                 const TensorType& type) {
  const Layout layout = layout_like(operands, type.shape);
  const auto eltwise = type.dtype == DType::f32 && chain.size() == 1 ? as_eltwise(chain[0]) : std::nullopt;
  const bool in_order = operands[0].layout.steps_like(layout);
  const bool in_place = eltwise && in_order && assembler.is_last_use(operands[0]);
  Placed result = in_place ? operands[0] : assembler.allocate({type.dtype, layout});
  if (!eltwise) {
    assembler.add_kernel(
        [=](std::span<const nn::View> inputs, const nn::View& output) { nn::evaluate_maps(chain, inputs, output); },
        operands, result);
    return result;
  }
  if (!in_order) assembler.add_move(operands[0], result);
  if (avx512::takes_map(chain[0])) {
    avx512::add_map(assembler, in_order ? operands[0] : result, result);
    return result;
  }
  const std::int64_t count = element_count(type.shape);
  const Argument from = assembler.argument(DNNL_ARG_SRC, as_rows(in_order ? operands[0] : result, count));
  assembler.add_primitive(ask_eltwise(*eltwise, from.descriptor),
                          {from, assembler.argument(DNNL_ARG_DST, as_rows(result, count))});
  return result;
}

Plan lower(nn::Graph graph, const Manner& manner, WeightStore& store) {
  avx512::absorb_into_softmax(graph);
  nn::fuse(graph);
  Assembler assembler(graph, manner, store);
  for (const nn::Node& node : graph.nodes) {
    if (!node.as<nn::Conv>() || !suits_winograd(assembler, node)) continue;
    for (const nn::ValueId id : node.reads()) assembler.keep_wide(id);
  }
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    const nn::Node& node = graph.nodes[index];
    assembler.begin(index);
    assembler.define(node.output, std::visit(NodeLowering(assembler, node), node.operation));
  }
  return assembler.finish();
}

}  // namespace triroute::onednn
