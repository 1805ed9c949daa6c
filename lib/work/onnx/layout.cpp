#include "work/onnx/layout.hpp"

#include <algorithm>
#include <numeric>

namespace triroute::nn {

Axes all_axes(std::size_t rank) {
  Axes axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Layout Layout::dense(const Shape& shape, const Axes& order) {
  Layout layout{shape, Shape(shape.size())};
  std::int64_t stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    layout.strides[*axis] = stride;
    stride *= shape[*axis];
  }
  return layout;
}

Layout Layout::row_major(const Shape& shape) { return dense(shape, all_axes(shape.size())); }

Layout Layout::channels_last(const Shape& shape) {
  Axes order = all_axes(shape.size());
  if (order.size() > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return dense(shape, order);
}

Axes Layout::order() const {
  // The stride of an axis of extent 1 means nothing, so those go outermost.
  const auto key = [&](int axis) { return std::pair(shape[axis] == 1 ? INT64_MIN : -std::abs(strides[axis]), axis); };
  Axes axes = all_axes(shape.size());
  std::sort(axes.begin(), axes.end(), [&](int left, int right) { return key(left) < key(right); });
  return axes;
}

bool Layout::repeats() const {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && strides[axis] == 0) return true;
  }
  return false;
}

bool Layout::steps_like(const Layout& other) const {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && strides[axis] != other.strides[axis]) return false;
  }
  return true;
}

Layout Layout::transposed(const Axes& axes) const {
  Layout result{.offset = offset};
  for (const int axis : axes) {
    result.shape.push_back(shape[axis]);
    result.strides.push_back(strides[axis]);
  }
  return result;
}

Layout Layout::sliced(const Slice& slice, std::int64_t count) const {
  Layout result = *this;
  result.offset += slice.start * strides[slice.axis];
  result.shape[slice.axis] = count;
  if (count > 1) result.strides[slice.axis] *= slice.step;
  return result;
}

Layout Layout::expanded(const Shape& target) const {
  Layout result{target, strides, offset};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != target[axis]) result.strides[axis] = 0;
  }
  return result;
}

std::optional<Layout> Layout::reshaped(const Shape& target) const {
  // From the innermost axis outwards, cut the new axes from runs of evenly spaced elements.
  Layout result{target, Shape(target.size()), offset};
  std::size_t unread = shape.size();
  std::int64_t run = 1;
  std::int64_t stride = 1;
  for (std::size_t axis = target.size(); axis-- > 0;) {
    while (run % target[axis] != 0) {
      --unread;
      if (shape[unread] == 1) continue;
      if (run == 1) stride = strides[unread];
      if (strides[unread] != stride * run) return std::nullopt;
      run *= shape[unread];
    }
    result.strides[axis] = stride;
    stride *= target[axis];
    run /= target[axis];
  }
  return result;
}

Layout layout_like(const std::vector<Precedent>& operands, const Shape& shape) {
  const auto weight = [](const Precedent& operand) {
    return std::pair(operand.layout.repeats() ? 0 : element_count(operand.layout.shape), !operand.is_constant);
  };
  const Layout& largest = std::ranges::max_element(operands, {}, weight)->layout;
  if (largest.repeats() || largest.steps_like(Layout::row_major(largest.shape))) return Layout::row_major(shape);
  return Layout::dense(shape, largest.order());
}

std::optional<Layout> view_through(const Operation& operation, const Layout& operand, const Shape& result) {
  if (std::holds_alternative<Reshape>(operation)) return operand.reshaped(result);
  if (std::holds_alternative<Expand>(operation)) return operand.expanded(result);
  if (const auto* transpose = std::get_if<Transpose>(&operation)) return operand.transposed(transpose->order);
  if (const auto* slice = std::get_if<Slice>(&operation)) return operand.sliced(*slice, result[slice->axis]);
  return std::nullopt;
}

}  // namespace triroute::nn
