#include <algorithm>
#include <cmath>

#include "work/onnx/elements.hpp"
#include "work/onnx/operators/operators.hpp"

namespace triroute::nn {
namespace {

Terms constant(Call& call) {
  const auto vector = [](DType dtype, const auto& numbers) { return tensor_of(dtype, {std::ssize(numbers)}, numbers); };
  if (call.has("value_int")) return call.literal(tensor_of(DType::i64, {}, Shape{call.integer("value_int")}));
  if (call.has("value_float")) return call.literal(tensor_of(DType::f32, {}, std::vector{call.real("value_float")}));
  if (call.has("value_ints")) return call.literal(vector(DType::i64, call.integers("value_ints")));
  if (call.has("value_floats")) return call.literal(vector(DType::f32, call.reals("value_floats")));
  return call.literal(call.tensor("value"));
}

Terms constant_of_shape(Call& call) {
  const Tensor value = call.has("value") ? call.tensor("value") : tensor_of(DType::f32, {}, std::vector{0.0F});
  return expand(reshape(call.literal(value), {}), call.required_list("shape", 0));
}

Terms range(Call& call) {
  const auto number = [&](std::size_t index) { return numbers_of<double>(known(reshape(call[index], {})))[0]; };
  const double count = std::max(std::ceil((number(1) - number(0)) / number(2)), 0.0);
  if (!(count < 1e15)) throw Invalid("the range from {} to {} by {} does not end", number(0), number(1), number(2));
  const Term ones = expand(call[0].indices({1}), {static_cast<std::int64_t>(count)});
  const Term steps = emit(RunningSum{}, {ones}, {DType::i64, ones.shape()}) - ones;
  return call[0] + cast(steps, call[0].dtype()) * call[2];
}

Terms shape_of(Call& call) {
  const Shape& shape = call[0].shape();
  const auto bound = [&](std::int64_t axis) {
    return shape.begin() + std::clamp<std::int64_t>(axis < 0 ? axis + std::ssize(shape) : axis, 0, std::ssize(shape));
  };
  const auto start = bound(call.integer("start", 0));
  return call[0].indices(Shape(start, std::max(start, bound(call.integer("end", INT64_MAX)))));
}

Terms reshape_to(Call& call) {
  const Term x = call[0];
  Shape shape = call.required_list("shape", 1);
  for (const int axis : all_axes(shape.size())) {
    if (shape[axis] == 0 && !call.flag("allowzero")) shape[axis] = x.extent(axis);
  }
  if (const auto open = std::find(shape.begin(), shape.end(), -1); open != shape.end()) {
    *open = 1;
    *open = x.size() / std::max<std::int64_t>(element_count(shape), 1);
  }
  return reshape(x, shape);
}

Terms flatten_at(Call& call) {
  const std::int64_t axis = call.integer("axis", 1);
  return flatten(call[0], axis == call[0].rank() ? call[0].rank() : call[0].axis(axis));
}

Terms squeeze(Call& call) {
  const Term x = call[0];
  const Axes axes = call.axes(1, x.rank()).value_or(Axes{});
  Shape shape;
  for (const int axis : all_axes(x.rank())) {
    const bool goes = axes.empty() ? x.extent(axis) == 1 : std::count(axes.begin(), axes.end(), axis) > 0;
    if (!goes) shape.push_back(x.extent(axis));
  }
  return reshape(x, shape);
}

Terms unsqueeze(Call& call) {
  Shape shape = call[0].shape();
  Axes axes = *call.axes(1, static_cast<int>(shape.size() + call.required_list("axes", 1).size()));
  std::sort(axes.begin(), axes.end());
  for (const int axis : axes) shape.insert(shape.begin() + axis, 1);
  return reshape(call[0], shape);
}

Terms transpose_by(Call& call) {
  const Axes forwards = all_axes(call[0].rank());
  const Shape order = call.integers("perm", Shape(forwards.rbegin(), forwards.rend()));
  return transpose(call[0], Axes(order.begin(), order.end()));
}

Terms split(Call& call) {
  const Term x = call[0];
  const int axis = x.axis(call.integer("axis", 0));
  Shape sizes = call.list("split", 1).value_or(Shape{});
  if (sizes.empty() && call.output_count() > 0) {
    const auto parts = static_cast<std::int64_t>(call.output_count());
    sizes.assign(parts, (x.extent(axis) + parts - 1) / parts);
    sizes.back() = x.extent(axis) - sizes.front() * (parts - 1);
  }
  Terms parts;
  std::int64_t start = 0;
  for (const std::int64_t size : sizes) {
    parts.push_back(slice(x, {axis, start}, size));
    start += size;
  }
  if (start != x.extent(axis)) throw Invalid("parts of {} do not make up {}", to_string(sizes), x.extent(axis));
  return parts;
}

Terms tile(Call& call) {
  Term x = call[0];
  const Shape repeats = call.required_list("repeats", 1);
  if (std::ssize(repeats) != x.rank()) throw Invalid("expected {} repeats, found {}", x.rank(), repeats.size());
  for (const int axis : all_axes(x.rank())) {
    if (repeats[axis] == 1) continue;
    Shape shape = x.shape();
    shape.insert(shape.begin() + axis, 1);
    const Term single = reshape(x, shape);
    shape[axis] = repeats[axis];
    const Term repeated = expand(single, shape);
    shape.erase(shape.begin() + axis);
    shape[axis] *= repeats[axis];
    x = reshape(repeated, shape);
  }
  return x;
}

std::int64_t block_size(Call& call) {
  const std::int64_t size = call.integer("blocksize");
  if (call[0].rank() != 4 || size < 1 || size > INT16_MAX) {
    throw Invalid("blocks of {} do not fit the shape {}", size, to_string(call[0].shape()));
  }
  return size;
}

Terms depth_to_space(Call& call) {
  const std::int64_t block = block_size(call);
  const Shape& in = call[0].shape();
  const std::int64_t depth = in[1] / (block * block);
  const Term moved = call.choice("mode", {"DCR", "CRD"}) == "DCR"
                         ? transpose(reshape(call[0], {in[0], block, block, depth, in[2], in[3]}), {0, 3, 4, 1, 5, 2})
                         : transpose(reshape(call[0], {in[0], depth, block, block, in[2], in[3]}), {0, 1, 4, 2, 5, 3});
  return reshape(moved, {in[0], depth, in[2] * block, in[3] * block});
}

Terms space_to_depth(Call& call) {
  const std::int64_t block = block_size(call);
  const Shape& in = call[0].shape();
  const Term blocks = reshape(call[0], {in[0], in[1], in[2] / block, block, in[3] / block, block});
  return reshape(transpose(blocks, {0, 3, 5, 1, 2, 4}), {in[0], in[1] * block * block, in[2] / block, in[3] / block});
}

Terms dropout(Call& call) {
  const auto is_zero = [](Term x) { return numbers_of<double>(known(x)) == std::vector{0.0}; };
  const auto ratio = call.optional(1);
  const auto training = call.optional(2);
  if (training && !is_zero(*training) && !(ratio && is_zero(*ratio))) throw Refusal("training mode is not supported");
  if (!call.wants_output(1)) return call[0];
  return {call[0],
          expand(cast(call[0].like(1), call.opset() < 10 ? call[0].dtype() : DType::boolean), call[0].shape())};
}

constexpr Operator kShapeOperators[] = {
    {"Concat", "axis", [](Call& c) -> Terms { return concat(c.all_inputs(), c[0].axis(c.integer("axis"))); }},
    {"Constant", "value value_float value_floats value_int value_ints", constant},
    {"ConstantOfShape", "value", constant_of_shape},
    {"DepthToSpace", "blocksize mode", depth_to_space},
    {"Dropout", "ratio seed", dropout},
    {"Expand", "", [](Call& c) -> Terms { return expand(c[0], c.required_list("shape", 1)); }},
    {"Flatten", "axis", flatten_at},
    {"Identity", "", [](Call& c) -> Terms { return c[0]; }},
    {"If", "then_branch else_branch", nullptr},  // the translator takes the branch
    {"Range", "", range},
    {"Reshape", "allowzero", reshape_to},
    {"Shape", "start end", shape_of},
    {"Size", "", [](Call& c) -> Terms { return reshape(c[0].indices({c[0].size()}), {}); }},
    {"SpaceToDepth", "blocksize", space_to_depth},
    {"Split", "axis split num_outputs", split},
    {"Squeeze", "axes", squeeze},
    {"Tile", "", tile},
    {"Transpose", "perm", transpose_by},
    {"Unsqueeze", "axes", unsqueeze},
};

}  // namespace

std::span<const Operator> shape_operators() { return kShapeOperators; }

}  // namespace triroute::nn
