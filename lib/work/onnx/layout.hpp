// Where the elements of an array lie. Transposing, slicing and repeating change only this, and move nothing.
#pragma once

#include <optional>

#include "work/onnx/graph.hpp"

namespace triroute::nn {

/// Strides and offset count elements.
struct Layout {
  Shape shape;
  Shape strides;
  std::int64_t offset = 0;

  /// Without gaps, with the axes in `order` from outermost to innermost.
  static Layout dense(const Shape& shape, const Axes& order);
  static Layout row_major(const Shape& shape);
  /// Axis 1 innermost, as convolutions run fastest.
  static Layout channels_last(const Shape& shape);

  /// The axes from outermost to innermost.
  Axes order() const;
  bool is_dense() const { return steps_like(compacted()); }
  /// Whether several positions share an element.
  bool repeats() const;
  /// Whether the strides agree wherever they matter.
  bool steps_like(const Layout& other) const;

  /// The same order of axes, without gaps or repeats.
  Layout compacted() const { return dense(shape, order()); }
  Layout transposed(const Axes& axes) const;
  Layout sliced(const Slice& slice, std::int64_t count) const;
  Layout expanded(const Shape& target) const;
  /// Nothing, where the elements would have to move.
  std::optional<Layout> reshaped(const Shape& target) const;
};

/// The layout that `operation` gives to the elements of its operand, where it has no need to move them.
std::optional<Layout> view_through(const Operation& operation, const Layout& operand, const Shape& result);

/// An operand, for choosing the layout of a result.
struct Precedent {
  Layout layout;
  bool is_constant = false;
};

/// Dense, in the order of the largest operand, so that most is read in sequence.
Layout layout_like(const std::vector<Precedent>& operands, const Shape& shape);

/// 0, 1, ... up to `rank` - 1.
Axes all_axes(std::size_t rank);

}  // namespace triroute::nn
