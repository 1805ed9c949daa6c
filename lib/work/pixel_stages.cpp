#include "work/pixel_stages.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "work/pixel_weights.hpp"

namespace triroute {
namespace {

/// Where a point lands that goes through `first` and then `second`.
Geometry compose(const Geometry& first, const Geometry& second) {
  return {.source_width = first.source_width,
          .source_height = first.source_height,
          .xx = second.xx * first.xx + second.xy * first.yx,
          .xy = second.xx * first.xy + second.xy * first.yy,
          .yx = second.yx * first.xx + second.yy * first.yx,
          .yy = second.yx * first.xy + second.yy * first.yy,
          .offset_x = second.xx * first.offset_x + second.xy * first.offset_y + second.offset_x,
          .offset_y = second.yx * first.offset_x + second.yy * first.offset_y + second.offset_y};
}

Geometry shift(double x, double y) { return {.offset_x = x, .offset_y = y}; }

/// Visits each op in turn, and appends the stages that it comes to.
class Lowering {
 public:
  explicit Lowering(const PixelInput& input)
      : input_(input), chain_{.size = input.size, .geometry = PixelInput{input.size}.geometry()} {}

  LoweredChain finish() && {
    const auto [width, height, channels] = size();
    if (const TensorStage* tensor = last<TensorStage>()) {
      chain_.result = {DType::f32, tensor->planar ? Shape{channels, height, width} : Shape{height, width, channels}};
    } else {
      chain_.result = {DType::u8, channels == 1 ? Shape{height, width} : Shape{height, width, channels}};
    }
    return std::move(chain_);
  }

  void operator()(const ResizeOp& op) {
    // Only the chain's first op can see a reduced image.
    const PixelInput from = input_.reduction > 1 ? std::exchange(input_, {}) : PixelInput{size()};
    const ImageSize scaled = resized_size(op, {from.full_width, from.full_height, size().channels});
    if (scaled != size() || from.reduction > 1) scale(from, scaled, op.filter);
    if (!op.pad || (scaled.width == op.width && scaled.height == op.height)) return;
    const auto [row, column] = std::div(static_cast<int>(op.anchor), 3);
    const int x = static_cast<int>(std::nearbyint((op.width - scaled.width) * column / 2.0));
    const int y = static_cast<int>(std::nearbyint((op.height - scaled.height) * row / 2.0));
    add(PadStage{x, y, op.fill}, ImageSize::checked(op.width, op.height, scaled.channels), shift(x, y));
  }

  void operator()(const CropOp& op) {
    const int x = op.x.value_or(std::max(size().width - op.width, 0) / 2);
    const int y = op.y.value_or(std::max(size().height - op.height, 0) / 2);
    if (x + op.width > size().width || y + op.height > size().height) {
      throw Error("a crop of {} x {} at ({}, {}) does not fit an image of {} x {}; resize it first, or crop less",
                  op.width, op.height, x, y, size().width, size().height);
    }
    add(CropStage{x, y}, {op.width, op.height, size().channels}, shift(-x, -y));
  }

  void operator()(const FlipOp& op) {
    if (op.horizontal) add(MirrorStage{Axis::x}, size(), {.xx = -1, .offset_x = static_cast<double>(size().width)});
    if (op.vertical) add(MirrorStage{Axis::y}, size(), {.yy = -1, .offset_y = static_cast<double>(size().height)});
  }

  void operator()(const RotateOp& op) {
    // Mirroring rows costs a device less than mirroring columns, so a quarter turn uses only that.
    const FlipOp upside_down{.horizontal = false, .vertical = true};
    if (op.quarter_turns == 2) (*this)(FlipOp{.horizontal = true, .vertical = true});
    if (op.quarter_turns == 3) (*this)(upside_down);
    if (op.quarter_turns % 2 == 1) {
      add(TransposeStage{}, {size().height, size().width, size().channels}, {.xx = 0, .xy = 1, .yx = 1, .yy = 0});
    }
    if (op.quarter_turns == 1) (*this)(upside_down);
  }

  void operator()(const GrayOp& /*op*/) {
    if (size().channels > 1) add(GrayStage{}, size().with_channels(1));
  }

  void operator()(const GammaOp& op) {
    map_levels([&](double level) { return 255 * std::pow(level / 255, op.exponent); });
  }

  void operator()(const LinearOp& op) {
    map_levels([&](double level) { return level * op.gain + op.offset; });
  }

  void operator()(const ThresholdOp& op) {
    map_levels([&](double level) { return level > op.level ? 255.0 : 0.0; });
  }

  void operator()(const BlurOp& op) { add(blur_weights(op), size()); }
  void operator()(const SobelOp& /*op*/) { add(SobelStage{}, size()); }
  void operator()(const ConvolveOp& op) { add(op, size()); }

  void operator()(const TensorOp& op) {
    TensorStage stage{.planar = op.planar};
    if (op.bgr && size().channels > 1) std::swap(stage.source[0], stage.source[2]);
    for (int channel = 0; channel < size().channels; ++channel) {
      stage.gain[channel] = static_cast<float>(op.scale / op.deviation[channel]);
      stage.bias[channel] = static_cast<float>(-op.mean[channel] / op.deviation[channel]);
    }
    add(stage, size());
  }

 private:
  ImageSize size() const { return chain_.size; }

  template <typename Action>
  Action* last() {
    return chain_.stages.empty() ? nullptr : std::get_if<Action>(&chain_.stages.back().action);
  }

  void add(PixelStage::Action action, ImageSize out, const Geometry& movement = {}) {
    chain_.stages.push_back({std::move(action), size(), out});
    chain_.size = out;
    chain_.geometry = compose(chain_.geometry, movement);
  }

  template <typename Curve>
  void map_levels(Curve curve) {
    if (last<LookupStage>() == nullptr) {
      LookupStage identity{};
      std::iota(identity.table.begin(), identity.table.end(), 0);
      add(identity, size());
    }
    for (std::uint8_t& level : last<LookupStage>()->table) {
      level = static_cast<std::uint8_t>(std::nearbyint(std::clamp(curve(level), 0.0, 255.0)));
    }
  }

  void scale(const PixelInput& from, ImageSize to, ResizeFilter filter) {
    // Premultiplying keeps the colour of transparent pixels from bleeding into their neighbours.
    const bool blends_alpha = to.channels == 4 && filter != ResizeFilter::nearest;
    if (blends_alpha) add(AlphaStage{.premultiply = true}, size());
    // The first axis is rounded before the second, so the order shows in the result. This is the one Pillow 13 takes.
    const bool rows_first = from.size.height - to.height > 2 * std::max(from.size.width - to.width, 0);
    const double width = static_cast<double>(from.full_width) / from.reduction;
    const double height = static_cast<double>(from.full_height) / from.reduction;
    if (rows_first) scale_axis(Axis::y, filter, from.top, height, to.height);
    scale_axis(Axis::x, filter, from.left, width, to.width);
    if (!rows_first) scale_axis(Axis::y, filter, from.top, height, to.height);
    if (blends_alpha) add(AlphaStage{.premultiply = false}, size());
  }

  void scale_axis(Axis axis, ResizeFilter filter, double start, double length, int result_size) {
    ImageSize out = size();
    const int input_size = std::exchange(axis == Axis::x ? out.width : out.height, result_size);
    if (input_size == result_size && length == result_size) return;
    const double factor = result_size / length;
    add(resample_weights(axis, filter, input_size, start, length, result_size), out,
        axis == Axis::x ? Geometry{.xx = factor, .offset_x = -start * factor}
                        : Geometry{.yy = factor, .offset_y = -start * factor});
  }

  PixelInput input_;
  LoweredChain chain_;
};

Interval clipped(Interval interval, int extent) {
  return {std::clamp(interval.begin, 0, extent), std::clamp(interval.end, 0, extent)};
}

/// The part of a stage's input that `window` of its result depends on.
struct WindowFinder {
  ImageSize in;
  Window window;

  Window operator()(const auto& /*per_pixel*/) const { return window; }
  Window operator()(const CropStage& crop) const { return moved(crop.x, crop.y); }
  Window operator()(const PadStage& pad) const { return moved(-pad.x, -pad.y); }
  Window operator()(const TransposeStage& /*transpose*/) const { return {window.y, window.x}; }
  Window operator()(const SobelStage& /*sobel*/) const { return grown(1, 1); }
  Window operator()(const BlurStage& blur) const { return grown(blur.weights.size() / 2, blur.weights.size() / 2); }
  Window operator()(const ConvolveStage& convolve) const { return grown(convolve.width / 2, convolve.height / 2); }

  Window operator()(const MirrorStage& mirror) const {
    if (mirror.axis == Axis::x) return {window.x.mirrored(in.width), window.y};
    return {window.x, window.y.mirrored(in.height)};
  }

  Window operator()(const ResampleStage& resample) const {
    Window needed = window;
    Interval& along = resample.axis == Axis::x ? needed.x : needed.y;
    along = {resample.first[along.begin], resample.first[along.end - 1] + resample.taps};
    return needed;
  }

  Window moved(int x, int y) const {
    return {clipped({window.x.begin + x, window.x.end + x}, in.width),
            clipped({window.y.begin + y, window.y.end + y}, in.height)};
  }

  /// What a reflected border reads lies within the same reach.
  Window grown(int x, int y) const {
    return {clipped({window.x.begin - x, window.x.end + x}, in.width),
            clipped({window.y.begin - y, window.y.end + y}, in.height)};
  }
};

}  // namespace

Geometry LoweredChain::geometry_after(const Geometry& input) const {
  return input.source_width == 0 ? geometry : compose(input, geometry);
}

std::vector<Window> LoweredChain::windows_for(const Window& part) const {
  std::vector<Window> windows(stages.size() + 1);
  windows.back() = part;
  for (std::size_t i = stages.size(); i > 0 && !windows[i].empty(); --i) {
    windows[i - 1] = std::visit(WindowFinder{stages[i - 1].in, windows[i]}, stages[i - 1].action);
  }
  return windows;
}

LoweredChain lower_chain(const PixelWork& work, const PixelInput& input) {
  Lowering lowering(input);
  for (const PixelOp& op : work.ops) std::visit(lowering, op);
  return std::move(lowering).finish();
}

ImageSize resized_size(const ResizeOp& resize, ImageSize image) {
  std::int64_t width = resize.width;
  std::int64_t height = resize.height;
  if (resize.short_side > 0) (image.width <= image.height ? width : height) = resize.short_side;
  if (resize.pad) (image.width * height > image.height * width ? height : width) = 0;
  const auto in_proportion = [](double side, double other_side, double other_result) {
    return std::max<std::int64_t>(std::llrint(side * other_result / other_side), 1);
  };
  if (width == 0) width = in_proportion(image.width, image.height, height);
  if (height == 0) height = in_proportion(image.height, image.width, width);
  return ImageSize::checked(width, height, image.channels);
}

Geometry PixelInput::geometry() const {
  return {full_width, full_height, 1.0 / reduction, 0, 0, 1.0 / reduction, left, top};
}

const ResizeOp* resize_after_fast_decode(const PixelWork& work) {
  return work.fast_decode && !work.ops.empty() ? std::get_if<ResizeOp>(work.ops.data()) : nullptr;
}

PixelInput pixel_input_of(const PixelWork& work, const Item& item) {
  const Tensor* image = item.tensors.size() == 1 ? item.tensors.data() : nullptr;
  if (image == nullptr || image->dtype != DType::u8 || image->shape.size() != 3 || image->shape[2] != work.channels) {
    throw Error("the item is not one u8 image of shape (height, width, {})", work.channels);
  }
  const ImageSize size = ImageSize::checked(image->shape[1], image->shape[0], work.channels);
  if (resize_after_fast_decode(work) == nullptr) return {size};
  // A reduced decode shows in the geometry: the whole source, at a half, a quarter or an eighth.
  const Geometry& geometry = item.geometry;
  for (const int reduction : {2, 4, 8}) {
    const auto reduced = [&](int extent, std::int64_t full, double scale, double offset) {
      return scale * reduction == 1 && extent == (full + reduction - 1) / reduction && offset >= 0 &&
             offset + full * scale <= extent;
    };
    if (reduced(size.width, geometry.source_width, geometry.xx, geometry.offset_x) &&
        reduced(size.height, geometry.source_height, geometry.yy, geometry.offset_y)) {
      return {size,
              reduction,
              static_cast<int>(geometry.source_width),
              static_cast<int>(geometry.source_height),
              geometry.offset_x,
              geometry.offset_y};
    }
  }
  return {size};
}

}  // namespace triroute
