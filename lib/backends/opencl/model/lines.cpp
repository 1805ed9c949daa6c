// Reductions, softmax, normalisation and sorting: the kernels of opencl/model_lines.cl.
#include <algorithm>
#include <bit>

#include "backends/opencl/model/lowering.hpp"

namespace triroute::opencl::model {
namespace {

using nn::Layout;

constexpr std::string_view kLinesFile = "model_lines.cl";
constexpr std::int64_t kWarp = 32;

/// The distance between neighbours along the innermost axis that has any.
std::int64_t innermost_step(const Layout& layout) {
  for (std::size_t axis = layout.shape.size(); axis-- > 0;) {
    if (layout.shape[axis] > 1) return std::abs(layout.strides[axis]);
  }
  return INT64_MAX;
}

/// A node's first operand as lines along the axes from `first` to `last`, numbered in the order of its result.
class Lines {
 public:
  Lines(Builder& builder, const nn::Node& node, int first, int last)
      : builder_(builder),
        node_(node),
        data_(builder.at(node.inputs[0])),
        first_(first),
        result_layout_(nn::layout_like({{data_.layout}}, builder.graph().shape(node.output))),
        starts_(line_starts(data_.layout, first, last, result_layout_.order())),
        along_(part_of(data_.layout, first, last + 1)) {}

  std::int64_t count() const { return element_count(starts_.shape); }
  std::int64_t length() const { return element_count(along_.shape); }
  Placed allocate_result() { return builder_.allocate_result(node_, result_layout_); }
  /// Where the order within a line does not matter.
  void follow_memory() { along_ = along_.transposed(along_.order()); }

  /// With the arguments of LINE_PARAMETERS.
  KernelCall call(std::string_view kernel, const Placed& result) const {
    KernelCall call({kernel, kLinesFile}, number_type_for(data_.dtype), result, builder_.epilogue_of(node_));
    call.buffer("data", data_).walk(starts_).walk(along_).integer(count()).integer(length());
    return call;
  }

  /// With those of LANE_PARAMETERS too.
  KernelCall shared_call(std::string_view kernel, const Placed& result) const {
    return call(kernel, result).integer(lanes()).integer(lies_along() ? 1 : group() / lanes());
  }

  /// For a kernel that writes whole lines.
  void add_result_lines(KernelCall& call) const {
    call.walk(line_starts(result_layout_, first_, first_, result_layout_.order()));
    call.integer(result_layout_.strides[first_]);
  }

  void launch_shared(const KernelCall& call) const { builder_.add(call, count() * lanes()); }

 private:
  std::int64_t group() const { return static_cast<std::int64_t>(builder_.limits().group); }
  bool lies_along() const { return innermost_step(along_) <= innermost_step(starts_); }

  /// A warp reads along one line or across several, whichever is in sequence. Long lines get more than that.
  std::int64_t lanes() const {
    const std::int64_t wanted = lies_along() ? std::min(std::max(std::min(length(), kWarp), length() / 8), group())
                                             : std::min(length() / 16, group() / std::min(count(), kWarp));
    return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(std::max<std::int64_t>(wanted, 1))));
  }

  Builder& builder_;
  const nn::Node& node_;
  const Placed& data_;
  int first_;
  Layout result_layout_;
  Layout starts_;
  Layout along_;
};

}  // namespace

Layout line_starts(const Layout& layout, int first, int last, nn::Axes order) {
  std::erase_if(order, [&](int axis) { return axis >= first && axis <= last; });
  return layout.transposed(order);
}

Placed lower_reduction(Builder& builder, const nn::Node& node, const nn::Reduce& reduce) {
  using enum nn::Reduce::Kind;
  Lines lines(builder, node, reduce.first, reduce.last);
  Placed result = lines.allocate_result();
  if (reduce.kind == arg_min || reduce.kind == arg_max) {
    lines.launch_shared(lines.shared_call("arg_extreme", result).define("GREATEST", reduce.kind == arg_max));
    return result;
  }
  lines.follow_memory();
  if (reduce.kind == sum || reduce.kind == mean) {
    lines.launch_shared(lines.shared_call("sum", result).integer(reduce.kind == mean ? lines.length() : 1));
  } else {
    const auto combine = reduce.kind == product ? nn::Function::mul
                         : reduce.kind == min   ? nn::Function::min
                                                : nn::Function::max;
    lines.launch_shared(lines.shared_call("reduce", result).define("COMBINE", function_name(combine)));
  }
  return result;
}

Placed lower_softmax(Builder& builder, const nn::Node& node) {
  const nn::Softmax& softmax = *node.as<nn::Softmax>();
  Lines lines(builder, node, softmax.axis, softmax.axis);
  Placed result = lines.allocate_result();
  KernelCall call = lines.shared_call("softmax", result).define("LOGARITHM", softmax.logarithm);
  lines.add_result_lines(call);
  lines.launch_shared(call);
  return result;
}

Placed lower_layer_norm(Builder& builder, const nn::Node& node) {
  const int last = static_cast<int>(builder.graph().shape(node.output).size()) - 1;
  Lines lines(builder, node, last, last);
  Placed result = lines.allocate_result();
  KernelCall call = lines.shared_call("layer_norm", result);
  lines.add_result_lines(call);
  lines.launch_shared(call.integer(std::bit_cast<std::int32_t>(node.as<nn::LayerNorm>()->epsilon)));
  return result;
}

Placed lower_running_sum(Builder& builder, const nn::Node& node) {
  const int axis = node.as<nn::RunningSum>()->axis;
  Lines lines(builder, node, axis, axis);
  Placed result = lines.allocate_result();
  KernelCall call = lines.call("running_sum", result);
  lines.add_result_lines(call);
  builder.add(call, lines.count());
  return result;
}

Placed lower_sort(Builder& builder, const nn::Node& node) {
  const nn::Sort& sort = *node.as<nn::Sort>();
  const Lines lines(builder, node, sort.axis, sort.axis);
  const Shape& shape = builder.graph().shape(node.output);
  nn::Axes order = nn::layout_like({{builder.at(node.inputs[0]).layout}}, shape).order();
  std::erase(order, sort.axis);
  order.push_back(sort.axis);
  std::optional<Placed> sorted;
  for (std::int64_t width = 1; !sorted || width < lines.length(); width *= 2) {
    const Placed merged = builder.allocate_result(node, Layout::dense(shape, order));
    KernelCall call = lines.call("merge", merged).define("DESCENDING", sort.descending);
    builder.add(call.buffer("sorted", sorted.value_or(merged)).integer(width), element_count(shape));
    sorted = merged;
  }
  return *sorted;
}

}  // namespace triroute::opencl::model
