// Convolutions and matrix products, with as much of their epilogue as oneDNN's best implementation will take.
#include <algorithm>
#include <set>

#include "backends/onednn/avx512/lowering.hpp"
#include "backends/onednn/lowering.hpp"
#include "backends/onednn/paired_columns.hpp"

namespace triroute::onednn {
namespace {

using nn::Function;
using nn::Layout;

/// What differs between a convolution and a matrix product.
struct ProductParts {
  Placed data;
  Placed weights;  ///< as the graph has them, under the axes that oneDNN expects
  Layout result;
  std::function<Layout(const Shape&)> layout_for;  ///< of an operand of the epilogue
  std::function<Layout(const Layout&)> as_seen;    ///< by the primitive
  std::function<dnnl::primitive_desc(const Descriptor& data, const Descriptor& weights, const Descriptor& bias,
                                     const Descriptor& result, const dnnl::post_ops&)>
      ask;
  WeightStore::Derivation derive;  ///< from the graph's weights, where `weights` describes others
  std::optional<Placed> bias;      ///< in place of the graph's
};

/// The type in which both factors are multiplied, and the data's layout.
Placed factor_form(const Assembler& assembler, const nn::Node& node, const Layout& layout) {
  if (assembler.graph().dtype(node.inputs[0]) == DType::f32)
    return {DType::f32, layout, assembler.narrows() && can_narrow(node)};
  return {is_native(Precision::i8) ? DType::u8 : DType::f32, layout};
}

dnnl::algorithm binary_algorithm(Function function) {
  if (function == Function::add) return dnnl::algorithm::binary_add;
  if (function == Function::sub) return dnnl::algorithm::binary_sub;
  return function == Function::mul ? dnnl::algorithm::binary_mul : dnnl::algorithm::binary_div;
}

/// oneDNN 2 accepts some epilogues for which it then fails to generate code. Its cache keeps what this makes.
bool compiles(const dnnl::primitive_desc& description) {
  try {
    return static_cast<bool>(dnnl::primitive(description));
  } catch (const dnnl::error&) {
    return false;
  }
}

class ProductLowering {
 public:
  ProductLowering(Assembler& assembler, const nn::Node& node, ProductParts product)
      : assembler_(assembler),
        graph_(assembler.graph()),
        node_(node),
        product_(std::move(product)),
        steps_(node.epilogue) {
    if (nn::has_bias(graph_, node)) {
      const Placed bias = product_.bias.value_or(assembler.at(*steps_[0].operand));
      const Layout layout =
          node.as<nn::Conv>() ? Layout::row_major({element_count(bias.layout.shape)}) : product_.as_seen(bias.layout);
      bias_ = assembler.argument(DNNL_ARG_BIAS, bias.with(layout));
      steps_ = steps_.subspan(1);
    }
  }

  Placed lower() {
    // A long epilogue can push oneDNN to a far slower implementation; the rest is then better done apart.
    const Attempt bare = attempt(0, false);
    if (!bare.description) throw Refusal("oneDNN has no implementation for these shapes and types");
    const std::string_view implementation = bare.description.impl_info_str();
    // oneDNN 2's convolution by GEMM reads the operands of an epilogue as if they were channels-first.
    const bool is_generated = implementation.starts_with("brg") || implementation.starts_with("jit");
    for (std::size_t count = steps_.size() + 1; count-- > 0;) {
      const Attempt longer = attempt(count, count == steps_.size() && assembler_.prefers_narrow(node_.output));
      if (!longer.description || longer.description.impl_info_str() != implementation) continue;
      if ((longer.operands.empty() || is_generated) && compiles(longer.description))
        return finish(add_primitive(longer), count);
    }
    return finish(add_primitive(bare), 0);
  }

 private:
  struct Operand {
    int role;
    nn::ValueId id;
    Placed form;
  };

  struct Attempt {
    Placed result;
    std::optional<nn::ValueId> overwritten;  ///< an addend whose memory becomes the result's
    std::vector<Operand> operands;
    std::set<dnnl::algorithm> algorithms;
    dnnl::primitive_desc description;
  };

  Descriptor descriptor(const Placed& placed) const {
    return describe(product_.as_seen(placed.layout), assembler_.type_of(placed));
  }

  Attempt attempt(std::size_t count, bool narrow) const {
    Attempt trial{.result = {count == steps_.size() ? graph_.dtype(node_.output) : DType::f32, product_.result}};
    trial.result.narrow = narrow && product_.data.narrow && trial.result.dtype == DType::f32;
    if (assembler_.type_of(trial.result) == DataType::undef) return trial;
    dnnl::post_ops epilogue;
    for (const nn::Fused& step : steps_.first(count)) {
      if (!append_step(step, epilogue, trial)) return trial;
    }
    trial.description = product_.ask(descriptor(product_.data), wanted_weights(),
                                     bias_ ? bias_->descriptor : Descriptor(), descriptor(trial.result), epilogue);
    return trial;
  }

  /// A step as a function of one operand, which one with a scalar for its second is too.
  std::optional<Eltwise> as_unary(const nn::Fused& step) const {
    if (!step.operand) return as_eltwise(step.map);
    const Function function = step.map.function;
    const auto number = graph_.scalar(*step.operand);
    if (!number || function == Function::div) return std::nullopt;
    if (function == Function::mul) return Eltwise{dnnl::algorithm::eltwise_linear, *number};
    return Eltwise{dnnl::algorithm::eltwise_linear, 1, function == Function::add ? *number : -*number};
  }

  /// Returns whether it could.
  bool append_step(const nn::Fused& step, dnnl::post_ops& epilogue, Attempt& trial) const {
    if (step.map.function == Function::quantize) return true;  // storing bytes rounds and saturates
    if (avx512::takes_map(step.map)) return false;
    // Given one algorithm twice, oneDNN 2 silently uses the first one's parameters for both.
    if (const auto unary = as_unary(step); unary && trial.algorithms.insert(unary->algorithm).second) {
      append(epilogue, *unary);
    } else if (step.operand) {
      append_binary(step, epilogue, trial);
    } else {
      return false;
    }
    return true;
  }

  void append_binary(const nn::Fused& step, dnnl::post_ops& epilogue, Attempt& trial) const {
    const Function function = step.map.function;
    if (function == Function::add && !trial.overwritten &&
        assembler_.can_overwrite(node_, *step.operand, trial.result)) {
      trial.overwritten = step.operand;
      return epilogue.append_sum();
    }
    const Placed form{DType::f32, product_.layout_for(graph_.shape(*step.operand)),
                      assembler_.at(*step.operand).narrow};
    trial.operands.push_back({DNNL_ARG_ATTR_MULTIPLE_POST_OP(epilogue.len()) | DNNL_ARG_SRC_1, *step.operand, form});
    epilogue.append_binary(binary_algorithm(function), descriptor(form));
  }

  bool has_fixed_weights() const { return graph_.values[node_.inputs[1]].constant.has_value(); }

  Descriptor wanted_weights() const {
    const DataType type = product_.data.dtype == DType::u8 ? DataType::s8 : assembler_.type_of(product_.data);
    const bool given_as_wanted = !has_fixed_weights() && node_.as<nn::MatMul>();
    return given_as_wanted ? describe(product_.weights.layout, type) : any_layout(product_.weights.layout.shape, type);
  }

  Argument weights_argument(const Descriptor& wanted) {
    const Placed& weights = product_.weights;
    Argument plain = assembler_.argument(DNNL_ARG_WEIGHTS, weights);
    if (has_fixed_weights())
      return {.role = DNNL_ARG_WEIGHTS,
              .packed = assembler_.store().packed(graph_, node_, plain.descriptor, wanted, product_.derive)};
    if (plain.descriptor == wanted) return plain;
    const Placed packed =
        assembler_.allocate({DType::u8, Layout::row_major({static_cast<std::int64_t>(wanted.get_size())})});
    assembler_.add_primitive(dnnl::reorder::primitive_desc(engine(), plain.descriptor, engine(), wanted, attributes()),
                             {{DNNL_ARG_FROM, plain.descriptor, weights}, {DNNL_ARG_TO, wanted, packed}});
    return {DNNL_ARG_WEIGHTS, wanted, packed};
  }

  Placed add_primitive(const Attempt& chosen) {
    std::vector<Argument> arguments{{DNNL_ARG_SRC, descriptor(product_.data), product_.data},
                                    weights_argument(chosen.description.weights_desc(0))};
    if (bias_) arguments.push_back(*bias_);
    for (const auto& [role, id, form] : chosen.operands)
      arguments.push_back({role, descriptor(form), assembler_.require(id, form)});
    Placed result = chosen.overwritten ? assembler_.require(*chosen.overwritten, chosen.result)
                                       : assembler_.allocate(chosen.result);
    arguments.push_back({DNNL_ARG_DST, descriptor(result), result});
    assembler_.add_primitive(chosen.description, arguments);
    return result;
  }

  Placed finish(const Placed& result, std::size_t done) {
    return lower_epilogue(assembler_, node_, result, steps_.subspan(done));
  }

  Assembler& assembler_;
  const nn::Graph& graph_;
  const nn::Node& node_;
  ProductParts product_;
  std::span<const nn::Fused> steps_;  ///< after the bias
  std::optional<Argument> bias_;
};

/// One of the arrangements that oneDNN multiplies without a copy, and the one that `layout` has if possible.
/// Those with the middle axes exchanged are how attention leaves its heads.
Layout matrix_layout(const Layout& layout, bool may_transpose) {
  std::vector<nn::Axes> orders{nn::all_axes(layout.shape.size())};
  if (layout.shape.size() == 4) orders.push_back({0, 2, 1, 3});
  if (may_transpose) {
    nn::Axes by_columns = orders.front();
    std::iter_swap(by_columns.end() - 1, by_columns.end() - 2);
    orders.push_back(by_columns);
    if (layout.shape.size() == 4) orders.push_back({0, 3, 1, 2});
  }
  for (const nn::Axes& order : orders) {
    if (Layout dense = Layout::dense(layout.shape, order); dense.steps_like(layout.compacted())) return dense;
  }
  return Layout::row_major(layout.shape);
}

/// Moves the padding of the last axis from `window` into the data. With a dilated kernel wider than the data, oneDNN 2
/// can leave unwritten the results that reach into the padding on both sides.
Placed padded_if_narrow(Assembler& assembler, const Placed& data, nn::Window& window) {
  Shape shape = data.layout.shape;
  if (window.dilations.back() == 1 || shape.back() >= window.reach(window.kernel.size() - 1)) return data;
  Shape before(shape.size());
  before.back() = std::exchange(window.pad_before.back(), 0);
  shape.back() += before.back() + std::exchange(window.pad_after.back(), 0);
  return assembler.padded(data, before, shape);
}

ProductParts in_pairs(ProductParts product, const PairedColumns& pairs, const Assembler& assembler,
                      const nn::Node& node) {
  product.weights.layout = Layout::row_major(pairs.weights_shape(product.weights.layout.shape));
  product.derive = [&](const Tensor& weights) { return pairs.weights(weights); };
  product.as_seen = PairedColumns::layout;
  product.ask = [&](const auto&... parts) { return ask_convolution(pairs.conv(), parts...); };
  if (nn::has_bias(assembler.graph(), node))
    product.bias = PairedColumns::bias(assembler.at(*node.epilogue[0].operand));
  return product;
}

}  // namespace

Placed lower_epilogue(Assembler& assembler, const nn::Node& node, Placed result, std::span<const nn::Fused> steps) {
  for (const nn::Fused& step : steps) {
    std::vector<Placed> operands(step.operand ? 2 : 1, result);
    if (step.operand) operands.back() = assembler.widened(*step.operand);
    const DType dtype = step.map.function == Function::quantize ? assembler.graph().dtype(node.output) : DType::f32;
    result = lower_map(assembler, {step.map}, operands, {dtype, result.layout.shape});
  }
  return result;
}

Placed lower_convolution(Assembler& assembler, const nn::Node& node) {
  nn::Conv conv = *node.as<nn::Conv>();
  const nn::Graph& graph = assembler.graph();
  Shape grouped = graph.shape(node.inputs[1]);
  Placed weights = assembler.require(node.inputs[1], Layout::row_major(grouped));
  if (conv.groups > 1) {
    grouped[0] /= conv.groups;
    grouped.insert(grouped.begin(), conv.groups);
  }
  nn::Axes order = nn::all_axes(grouped.size());
  if (conv.transposed) std::swap(order[conv.groups > 1 ? 1 : 0], order[conv.groups > 1 ? 2 : 1]);
  const Placed form = factor_form(assembler, node, Layout::channels_last(graph.shape(node.inputs[0])));
  const Placed data = assembler.require(node.inputs[0], form);
  ProductParts product{.data = conv.transposed ? data : padded_if_narrow(assembler, data, conv.window),
                       .weights = weights.with(weights.layout.reshaped(grouped)->transposed(order)),
                       .result = Layout::channels_last(graph.shape(node.output)),
                       .layout_for = Layout::channels_last,
                       .as_seen = [](const Layout& layout) { return layout; },
                       .ask = [&](const auto&... parts) { return ask_convolution(conv, parts...); }};
  const std::optional<PairedColumns> pairs = PairedColumns::of(graph, node);
  return ProductLowering(assembler, node,
                         pairs ? in_pairs(std::move(product), *pairs, assembler, node) : std::move(product))
      .lower();
}

Placed lower_matmul(Assembler& assembler, const nn::Node& node) {
  const nn::Graph& graph = assembler.graph();
  const auto [left, right] = std::pair(node.inputs[0], node.inputs[1]);
  // Against one matrix, a stack of matrices is just one with more rows.
  const bool flat = graph.shape(right).size() == 2;
  const Layout data = flat ? Layout::row_major(graph.shape(left)) : matrix_layout(assembler.at(left).layout, false);
  Placed weights =
      graph.values[right].constant
          ? assembler.at(right)
          : assembler.require(right, factor_form(assembler, node, matrix_layout(assembler.at(right).layout, true)));
  if (node.as<nn::MatMul>()->transposed_weights) weights.layout = weights.layout.transposed({1, 0});
  const auto as_seen = [flat](const Layout& layout) {
    return flat ? Layout::row_major({element_count(layout.shape) / layout.shape.back(), layout.shape.back()}) : layout;
  };
  return ProductLowering(assembler, node,
                         {.data = assembler.require(left, factor_form(assembler, node, data)),
                          .weights = weights,
                          .result = Layout::row_major(graph.shape(node.output)),
                          .layout_for = Layout::row_major,
                          .as_seen = as_seen,
                          .ask = ask_matmul})
      .lower();
}

}  // namespace triroute::onednn
