#include "backends/openvino/worker/quantised.hpp"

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

/// `steps` is already divided by the result's scale. Each of these operators has the result's zero point as input 7.
ov::OutputVector to_bytes(const NodeContext& node, const Value& steps) {
  const ov::element::Type type = node.get_input(is_given(node, 7) ? 7 : 0).get_element_type();
  const double least = type.is_signed() ? -128 : 0;
  const Value whole = make<ov::op::v5::Round>(steps, ov::op::v5::Round::RoundMode::HALF_TO_EVEN);
  return {make<ov::op::v0::Convert>(
      make<ov::op::v0::Clamp>(make<ov::op::v1::Add>(whole, real_or_zero(node, 7)), least, least + 255), type)};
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
  return to_bytes(node, times(sums, along_first_of(factor, rank - 1)));
}

template <typename Operation>
ov::OutputVector linear_binary(const NodeContext& node) {
  const auto dequantised = [&](int first) {
    return times(minus(real_or_zero(node, first), real_or_zero(node, first + 2)), node.get_input(first + 1));
  };
  return to_bytes(node, make<ov::op::v1::Divide>(make<Operation>(dequantised(0), dequantised(3)), node.get_input(6)));
}

}  // namespace

std::vector<ov::Extension::Ptr> quantised_conversions() {
  using Conversion = ov::frontend::onnx::ConversionExtension;
  return {std::make_shared<Conversion>("QLinearConv", linear_convolution),
          std::make_shared<Conversion>("QLinearAdd", "com.microsoft", linear_binary<ov::op::v1::Add>),
          std::make_shared<Conversion>("QLinearMul", "com.microsoft", linear_binary<ov::op::v1::Multiply>)};
}

}  // namespace triroute::openvino
