// The pixel ops as a manifest states them, before the size of any image is known.
#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "core/keywords.hpp"

namespace triroute {

enum class ResizeFilter { bilinear, bicubic, lanczos, box, nearest };
template <>
inline constexpr auto kKeywords<ResizeFilter> = keywords("bilinear", "bicubic", "lanczos", "box", "nearest");

/// Three rows of three, in reading order.
enum class Anchor { top_left, top, top_right, left, center, right, bottom_left, bottom, bottom_right };
template <>
inline constexpr auto kKeywords<Anchor> =
    keywords("top_left", "top", "top_right", "left", "center", "right", "bottom_left", "bottom", "bottom_right");

/// A side of 0 follows from the others and the image's proportions.
struct ResizeOp {
  int width = 0;
  int height = 0;
  int short_side = 0;
  ResizeFilter filter = ResizeFilter::bilinear;
  bool pad = false;  ///< keep the proportions, and fill the rest of width x height
  Anchor anchor = Anchor::center;
  std::array<std::uint8_t, 4> fill{};
};

/// Centred along an axis with no position.
struct CropOp {
  int width = 0;
  int height = 0;
  std::optional<int> x;
  std::optional<int> y;
};

struct FlipOp {
  bool horizontal = true;
  bool vertical = false;
};

struct RotateOp {
  int quarter_turns = 0;  ///< anticlockwise, 0 to 3
};

struct GrayOp {};

struct GammaOp {
  double exponent = 1;
};

struct LinearOp {
  double gain = 1;
  double offset = 0;
};

struct ThresholdOp {
  double level = 127;
};

struct BlurOp {
  double sigma = 0;  ///< 0: follows from `size`
  int size = 0;      ///< odd; 0: follows from `sigma`
};

struct SobelOp {};

/// A correlation anchored at (width / 2, height / 2).
struct ConvolveOp {
  int width = 0;
  int height = 0;
  std::vector<float> weights;  ///< row by row
};

/// `mean` and `deviation` are in the order of the result's channels.
struct TensorOp {
  double scale = 1.0 / 255;
  std::array<double, 4> mean{0, 0, 0, 0};
  std::array<double, 4> deviation{1, 1, 1, 1};
  bool planar = true;  ///< chw, not hwc
  bool bgr = false;
};

using PixelOp = std::variant<ResizeOp, CropOp, FlipOp, RotateOp, GrayOp, GammaOp, LinearOp, ThresholdOp, BlurOp,
                             SobelOp, ConvolveOp, TensorOp>;

/// In the order of `PixelOp`'s alternatives.
inline constexpr auto kPixelOpNames = keywords("resize", "crop", "flip", "rotate", "gray", "gamma", "linear",
                                               "threshold", "blur", "sobel", "convolve", "tensor");

inline std::string_view op_name(const PixelOp& op) { return kPixelOpNames[op.index()]; }

/// Whether each pixel of the result depends only on the pixel in the same place.
inline bool is_per_pixel(const PixelOp& op) {
  return std::holds_alternative<GrayOp>(op) || std::holds_alternative<GammaOp>(op) ||
         std::holds_alternative<LinearOp>(op) || std::holds_alternative<ThresholdOp>(op) ||
         std::holds_alternative<TensorOp>(op);
}

}  // namespace triroute
