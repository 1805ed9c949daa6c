// Resizing and padding, one axis at a time, as look-ups in tables of positions.
#include <algorithm>
#include <cmath>

#include "work/onnx/elements.hpp"
#include "work/onnx/operators/operators.hpp"

namespace triroute::nn {
namespace {

/// The tables are made before any item runs, so a small model must not be able to ask for vast ones.
constexpr std::int64_t kLargestTable = std::int64_t{1} << 23;
constexpr std::int64_t kMostTaps = 4096;

struct Stretch {
  int axis = 0;
  std::int64_t from = 0;
  std::int64_t to = 0;
  float scale = 1;
};

class Resizer {
 public:
  explicit Resizer(const Call& call)
      : mode_(call.choice("mode", {"nearest", "linear", "cubic"})),
        coordinates_(call.opset() < 11 ? "asymmetric"
                                       : call.choice("coordinate_transformation_mode",
                                                     {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                                                      "align_corners", "asymmetric", "tf_half_pixel_for_nn"})),
        rounding_(call.opset() < 11
                      ? "by_direction"
                      : call.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})),
        cubic_(call.real("cubic_coeff_a", -0.75F)),
        antialias_(call.flag("antialias")),
        exclude_outside_(call.flag("exclude_outside")) {}

  Term resize(Term x, const Stretch& stretch) const {
    if (stretch.from == stretch.to && stretch.scale == 1) return x;
    if (stretch.from < 1 || stretch.to < 1 || stretch.to > kLargestTable) {
      throw Invalid("an axis of {} cannot be resized to {}", stretch.from, stretch.to);
    }
    if (coordinates_ == "align_corners" && std::abs(stretch.scale * stretch.from - stretch.to) > 0.01) {
      throw Refusal("align_corners is ambiguous where the scale does not give a whole size; export it with sizes");
    }
    return mode_ == "nearest" ? pick(x, stretch) : blend(x, stretch);
  }

 private:
  /// In f32, as other runtimes have it: rounding decides which pixel is nearest.
  float source_position(const Stretch& stretch, std::int64_t index) const {
    const auto [axis, from, to, scale] = stretch;
    const auto position = static_cast<float>(index);
    if (coordinates_ == "asymmetric") return position / scale;
    if (coordinates_ == "tf_half_pixel_for_nn") return (position + 0.5F) / scale;
    if (coordinates_ == "align_corners") return to == 1 ? 0 : position * (from - 1) / (to - 1);
    if (coordinates_ == "pytorch_half_pixel" && to == 1) return 0;
    const float offset = coordinates_ == "half_pixel_symmetric" ? from / 2.0F * (1 - to / (scale * from)) : 0;
    return offset + (position + 0.5F) / scale - 0.5F;
  }

  float nearest(float position, float scale) const {
    if (rounding_ == "round_prefer_floor") return std::ceil(position - 0.5F);
    if (rounding_ == "round_prefer_ceil") return std::floor(position + 0.5F);
    return rounding_ == "ceil" || (rounding_ == "by_direction" && scale < 1) ? std::ceil(position)
                                                                             : std::floor(position);
  }

  double weight_at(double distance) const {
    const double d = std::abs(distance);
    if (mode_ == "linear") return std::max(1 - d, 0.0);
    if (d <= 1) return ((cubic_ + 2) * d - (cubic_ + 3)) * d * d + 1;
    return d < 2 ? cubic_ * (((d - 5) * d + 8) * d - 4) : 0;
  }

  Term pick(Term x, const Stretch& stretch) const {
    Shape indices(stretch.to);
    for (std::int64_t i = 0; i < stretch.to; ++i) {
      indices[i] = std::clamp<std::int64_t>(nearest(source_position(stretch, i), stretch.scale), 0, stretch.from - 1);
    }
    return gather(x, x.indices(indices), stretch.axis);
  }

  Term blend(Term x, const Stretch& stretch) const {
    if (!is_floating(x.dtype())) throw Refusal("only nearest resizing runs on {}", name_of(x.dtype()));
    const double squeeze = antialias_ ? std::min(stretch.scale, 1.0F) : 1;
    const double reach = std::ceil((mode_ == "linear" ? 1 : 2) / squeeze);
    if (2 * reach > kMostTaps || 2 * reach * stretch.to > kLargestTable)
      throw Refusal("resizing an axis of {} to {} takes too large a table", stretch.from, stretch.to);
    const auto radius = static_cast<std::int64_t>(reach);
    std::vector indices(2 * radius, Shape(stretch.to));
    std::vector weights(2 * radius, std::vector<double>(stretch.to));
    for (std::int64_t i = 0; i < stretch.to; ++i) {
      const double centre = source_position(stretch, i);
      double total = 0;
      for (std::int64_t tap = 0; tap < 2 * radius; ++tap) {
        const std::int64_t index = static_cast<std::int64_t>(std::floor(centre)) - radius + 1 + tap;
        indices[tap][i] = std::clamp<std::int64_t>(index, 0, stretch.from - 1);
        if (exclude_outside_ && indices[tap][i] != index) continue;
        total += weights[tap][i] = weight_at((index - centre) * squeeze);
      }
      for (auto& tap : weights) tap[i] /= total;
    }
    const auto share = [&](std::int64_t tap) {
      const Term weight = x.literal(tensor_of(x.dtype(), {stretch.to}, weights[tap]));
      return gather(x, x.indices(indices[tap]), stretch.axis) * along(weight, stretch.axis, x.rank());
    };
    Term sum = share(0);
    for (std::int64_t tap = 1; tap < 2 * radius; ++tap) sum = sum + share(tap);
    return sum;
  }

  std::string_view mode_, coordinates_, rounding_;
  double cubic_;
  bool antialias_, exclude_outside_;
};

std::vector<float> read_scales(Call& call) {
  if (call.has("scales")) return call.reals("scales");
  call.optional(1);  // from opset 11 the region of interest, which no supported mode uses
  const auto scales = call.optional(call.opset() < 11 ? 1 : 2);
  return scales ? numbers_of<float>(known(*scales)) : std::vector<float>{};
}

Terms resize(Call& call) {
  Term x = call[0];
  const Resizer resizer(call);
  call.choice("keep_aspect_ratio_policy", {"stretch"});
  const Axes axes = call.has("axes") ? *call.axes(0, x.rank()) : all_axes(x.rank());
  const std::vector<float> scales = read_scales(call);
  const Shape sizes = call.list("sizes", 3).value_or(Shape{});
  if ((sizes.empty() ? scales.size() : sizes.size()) != axes.size()) {
    throw Invalid("expected scales or sizes for {} axes", axes.size());
  }
  for (std::size_t i = axes.size(); i-- > 0;) {
    const auto from = static_cast<float>(x.extent(axes[i]));
    const float scale = sizes.empty() ? scales[i] : static_cast<float>(sizes[i]) / from;
    const std::int64_t to = sizes.empty() ? std::llround(std::floor(from * scale)) : sizes[i];
    x = resizer.resize(x, {axes[i], x.extent(axes[i]), to, scale});
  }
  return x;
}

/// Which of `extent` entries stands at `position`, which may lie outside them.
std::int64_t fold_inside(std::int64_t position, std::int64_t extent, std::string_view mode) {
  if (mode == "edge" || extent == 1) return std::clamp<std::int64_t>(position, 0, extent - 1);
  const std::int64_t period = mode == "wrap" ? extent : 2 * extent - 2;
  const std::int64_t phase = (position % period + period) % period;
  return phase < extent ? phase : period - phase;
}

Term pad_from_inside(Term x, int axis, std::int64_t before, std::int64_t after, std::string_view mode) {
  if (before == 0 && after == 0) return x;
  if (before < 0 || after < 0 || x.size() == 0) throw Refusal("only constant padding can crop, or pad nothing");
  if (before + x.extent(axis) + after > kLargestTable) throw Refusal("only constant padding runs on so long an axis");
  Shape indices(before + x.extent(axis) + after);
  for (std::int64_t i = 0; i < std::ssize(indices); ++i) indices[i] = fold_inside(i - before, x.extent(axis), mode);
  return gather(x, x.indices(indices), axis);
}

Terms padding(Call& call) {
  Term x = call[0];
  const Shape pads = call.required_list("pads", 1);
  const Axes axes = call.axes(3, x.rank()).value_or(all_axes(x.rank()));
  const auto absurd = [](std::int64_t amount) { return amount < -kLargestTable || amount > kLargestTable; };
  if (pads.size() != 2 * axes.size() || std::any_of(pads.begin(), pads.end(), absurd)) {
    throw Invalid("the pads {} do not suit {} axes", to_string(pads), axes.size());
  }
  Shape before(x.rank());
  Shape after(x.rank());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    before[axes[i]] = pads[i];
    after[axes[i]] = pads[axes.size() + i];
  }
  const Term filler = call.optional(2).value_or(x.like(call.real("value", 0)));
  const std::string_view mode = call.choice("mode", {"constant", "reflect", "edge", "wrap"});
  if (mode == "constant") return pad(x, before, after, filler);
  for (const int axis : axes) x = pad_from_inside(x, axis, before[axis], after[axis], mode);
  return x;
}

constexpr Operator kResizeOperators[] = {
    {"Pad", "mode pads value", padding},
    {"Resize",
     "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside extrapolation_value "
     "keep_aspect_ratio_policy mode nearest_mode",
     resize},
    {"Upsample", "mode scales", resize},
};

}  // namespace

std::span<const Operator> resize_operators() { return kResizeOperators; }

}  // namespace triroute::nn
