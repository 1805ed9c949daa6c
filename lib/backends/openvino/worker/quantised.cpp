#include "backends/openvino/worker/quantised.hpp"

#include <cstring>
#include <openvino/frontend/onnx/extension/conversion.hpp>
#include <openvino/op/add.hpp>
#include <openvino/op/clamp.hpp>
#include <openvino/op/constant.hpp>
#include <openvino/op/convert.hpp>
#include <openvino/op/divide.hpp>
#include <openvino/op/group_conv.hpp>
#include <openvino/op/multiply.hpp>
#include <openvino/op/reshape.hpp>
#include <openvino/op/round.hpp>
#include <openvino/op/subtract.hpp>

#include "io/file.hpp"

namespace triroute::openvino {
namespace {

using Value = ov::Output<ov::Node>;
using Numbers = std::vector<std::int64_t>;
using ov::frontend::NodeContext;
using ov::op::v0::Constant;

/// Sums of products of bytes, divided by this, stay within f16's range. As a power of two, it rounds nothing.
constexpr float kHeadroom = 256;

template <typename Operation, typename... Arguments>
Value make(const Arguments&... arguments) {
  return std::make_shared<Operation>(arguments...);
}

Value real(const Value& value) { return make<ov::op::v0::Convert>(value, ov::element::f32); }
Value scalar(float number) { return Constant::create(ov::element::f32, {}, {number}); }
Value times(const Value& a, const Value& b) { return make<ov::op::v1::Multiply>(a, b); }
Value minus(const Value& a, const Value& b) { return make<ov::op::v1::Subtract>(a, b); }

Value reshaped(const Value& value, const Numbers& shape) {
  return make<ov::op::v1::Reshape>(value, Constant::create(ov::element::i64, {shape.size()}, shape), false);
}

/// One number, or one for each index of the first of so many last axes.
Value along_first_of(const Value& values, std::size_t axes) {
  Numbers shape(axes, 1);
  shape.front() = -1;
  return reshaped(values, shape);
}

/// An input that is left out has no type.
bool is_given(const NodeContext& node, std::size_t index) {
  return index < node.get_input_size() && node.get_input(index).get_element_type().is_static();
}

Value real_or_zero(const NodeContext& node, int index) {
  return is_given(node, index) ? real(node.get_input(index)) : scalar(0);
}

/// OpenVINO would otherwise multiply by the reciprocal, which now and then rounds to another step.
Value over(const Value& a, const Value& b) {
  const Value quotient = make<ov::op::v1::Divide>(a, b);
  quotient.get_node()->get_rt_info()["nonconvertable_divide_0"] = true;
  return quotient;
}

/// `steps` is already divided by the result's scale.
ov::OutputVector to_bytes(const Value& steps, const Value& zero_point, const ov::element::Type& type) {
  OPENVINO_ASSERT(type == ov::element::u8 || type == ov::element::i8, "only 8-bit integers are supported");
  const double least = type.is_signed() ? -128 : 0;
  const Value whole = make<ov::op::v5::Round>(steps, ov::op::v5::Round::RoundMode::HALF_TO_EVEN);
  return {make<ov::op::v0::Convert>(
      make<ov::op::v0::Clamp>(make<ov::op::v1::Add>(whole, zero_point), least, least + 255), type)};
}

/// Each of the QLinear operators has its result's zero point as input 7.
ov::OutputVector linear_result(const NodeContext& node, const Value& steps) {
  return to_bytes(steps, real_or_zero(node, 7), node.get_input(is_given(node, 7) ? 7 : 0).get_element_type());
}

ov::OutputVector quantise(const NodeContext& node) {
  const auto spread = [&](const Value& values) {
    if (ov::shape_size(values.get_shape()) == 1) return reshaped(values, {});
    const auto axis = node.get_attribute<std::int64_t>("axis", 1);
    return along_first_of(values, axis < 0 ? -axis : node.get_input(0).get_partial_shape().rank().get_length() - axis);
  };
  return to_bytes(over(real_or_zero(node, 0), spread(real_or_zero(node, 1))), spread(real_or_zero(node, 2)),
                  is_given(node, 2) ? node.get_input(2).get_element_type() : ov::element::u8);
}

Value convolve(const NodeContext& node, const Value& data, const Value& weights) {
  const ov::Shape& extents = node.get_input(3).get_shape();
  const std::size_t axes = extents.size() - 2;
  const auto groups = node.get_attribute<std::int64_t>("group", 1);
  Numbers grouped(extents.begin(), extents.end());
  grouped.front() /= groups;
  grouped.insert(grouped.begin(), groups);

  const auto steps = [&](const char* name) {
    const auto given = node.get_attribute<Numbers>(name, Numbers(axes, 1));
    return ov::Strides(given.begin(), given.end());
  };
  const auto pads = node.get_attribute<Numbers>("pads", Numbers(2 * axes));
  const auto middle = pads.begin() + std::ssize(pads) / 2;
  const auto automatic = node.get_attribute<std::string>("auto_pad", "NOTSET");
  return make<ov::op::v1::GroupConvolution>(
      data, reshaped(weights, grouped), steps("strides"), ov::CoordinateDiff(pads.begin(), middle),
      ov::CoordinateDiff(middle, pads.end()), steps("dilations"),
      ov::as_enum<ov::op::PadType>(automatic == "NOTSET" ? "explicit" : automatic));
}

/// The sums are of whole numbers, and so exact: one that rounded otherwise would move its result by a whole step.
ov::OutputVector linear_convolution(const NodeContext& node) {
  const auto input = [&](int index) { return real_or_zero(node, index); };
  const std::size_t rank = node.get_input(3).get_shape().size();
  const Value weights = times(minus(input(3), along_first_of(input(5), rank)), scalar(1 / kHeadroom));
  Value sums = convolve(node, minus(input(0), input(2)), weights);
  if (is_given(node, 8))
    sums = make<ov::op::v1::Add>(sums, along_first_of(times(input(8), scalar(1 / kHeadroom)), rank - 1));
  // Otherwise OpenVINO would move the factor into the weights.
  sums = make<ov::op::v0::Clamp>(sums, -0x1p31 / kHeadroom, 0x1p31 / kHeadroom);

  const Value factor = times(make<ov::op::v1::Divide>(times(input(1), input(4)), input(6)), scalar(kHeadroom));
  return linear_result(node, times(sums, along_first_of(factor, rank - 1)));
}

template <typename Operation>
ov::OutputVector linear_binary(const NodeContext& node) {
  const auto dequantised = [&](int first) {
    return times(minus(real_or_zero(node, first), real_or_zero(node, first + 2)), node.get_input(first + 1));
  };
  return linear_result(node, over(make<Operation>(dequantised(0), dequantised(3)), node.get_input(6)));
}

}  // namespace

ov::Core& reader_for(const std::string& path) {
  // The file spells out its operators' names, and a match elsewhere in it would cost only speed.
  const Bytes content = read_file(path);
  constexpr std::string_view kPrefix = "QLinear";
  if (memmem(content.data(), content.size(), kPrefix.data(), kPrefix.size()) == nullptr) return core();
  static ov::Core exact = [] {
    using Conversion = ov::frontend::onnx::ConversionExtension;
    ov::Core made;
    made.add_extension(
        {std::make_shared<Conversion>("QuantizeLinear", quantise),
         std::make_shared<Conversion>("QLinearConv", linear_convolution),
         std::make_shared<Conversion>("QLinearAdd", "com.microsoft", linear_binary<ov::op::v1::Add>),
         std::make_shared<Conversion>("QLinearMul", "com.microsoft", linear_binary<ov::op::v1::Multiply>)});
    return made;
  }();
  return exact;
}

}  // namespace triroute::openvino
