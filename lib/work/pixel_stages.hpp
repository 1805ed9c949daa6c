// A chain of pixel ops lowered for one size of image: stages with sizes, tables and coefficients. Every device runs
// the same stages with the arithmetic of opencl/pixel_math.h. Between stages an image is u8, channels interleaved.
#pragma once

#include "io/image_size.hpp"
#include "work/pixel.hpp"

namespace triroute {

enum class Axis { x, y };

/// Maps each sample through a table; the fourth of four channels, alpha, stays. A run of gamma, linear and threshold
/// becomes one table.
struct LookupStage {
  std::array<std::uint8_t, 256> table;
};

/// `pixel_gray` of the first three channels. An image of one channel gets no such stage.
struct GrayStage {};

/// `pixel_premultiply` of each colour by alpha, or `pixel_unpremultiply`.
struct AlphaStage {
  bool premultiply = true;
};

/// Along one axis, result i is `pixel_resampled` of the sum over k < taps of weights[i * taps + k] * input[first[i] +
/// k]. With one tap that is a copy. `first` never decreases, and every tap lies within the input.
struct ResampleStage {
  Axis axis = Axis::x;
  int taps = 1;
  std::vector<std::int32_t> first;
  std::vector<std::int32_t> weights;
};

/// The result's corner is the input's (x, y).
struct CropStage {
  int x = 0;
  int y = 0;
};

/// The input's corner is the result's (x, y); `fill` surrounds it.
struct PadStage {
  int x = 0;
  int y = 0;
  std::array<std::uint8_t, 4> fill{};
};

struct MirrorStage {
  Axis axis = Axis::x;
};

struct TransposeStage {};

/// The same odd, symmetric weights down and across, joined by `pixel_blurred`; the border is `pixel_reflect`.
struct BlurStage {
  std::vector<std::uint16_t> weights;
};

/// `pixel_magnitude` of each channel's 3x3 gradient.
struct SobelStage {};

/// `pixel_round` of the products, summed as floats in reading order.
using ConvolveStage = ConvolveOp;

/// Channel c of the f32 result is `pixel_normalize` of the input's channel source[c] with gain[c] and bias[c].
struct TensorStage {
  std::array<int, 4> source{0, 1, 2, 3};
  std::array<float, 4> gain{};
  std::array<float, 4> bias{};
  bool planar = true;
};

struct PixelStage {
  using Action = std::variant<LookupStage, GrayStage, AlphaStage, ResampleStage, CropStage, PadStage, MirrorStage,
                              TransposeStage, BlurStage, SobelStage, ConvolveStage, TensorStage>;
  Action action;
  ImageSize in;
  ImageSize out;
};

/// All that lowering needs to know of an item. Items with equal `PixelInput` share their stages.
struct PixelInput {
  ImageSize size;
  /// A JPEG decoded at 1 / reduction of its size. Its last pixels may stand for fewer, so the picture proper is
  /// full_width / reduction wide, and begins at `left` where EXIF mirrored it. Likewise down.
  int reduction = 1;
  int full_width = size.width;
  int full_height = size.height;
  double left = 0;
  double top = 0;

  /// From the full-size picture to this input.
  Geometry geometry() const;
  bool operator==(const PixelInput&) const = default;
};

/// The chain's first op, where that is a resize and reduced-size decoding is allowed; else null.
const ResizeOp* resize_after_fast_decode(const PixelWork& work);

/// For an item from `decode_pixel_input` or `adopt_pixel_input`. Throws Error for any other.
PixelInput pixel_input_of(const PixelWork& work, const Item& item);

struct LoweredChain {
  std::vector<PixelStage> stages;  ///< may be empty; ops that are all `is_per_pixel` give only lookup, gray and tensor
  ImageSize size;                  ///< of the result
  TensorType result;               ///< an image of one channel is (height, width)
  Geometry geometry;               ///< from the input to the result

  /// The geometry of the result of an item that has `input`.
  Geometry geometry_after(const Geometry& input) const;
  /// The part of each stage's input that `part` of the result depends on, and last `part` itself. A window is empty
  /// where only padding is wanted.
  std::vector<Window> windows_for(const Window& part) const;
};

/// Throws Error where the chain cannot run on this input, such as a crop larger than the image.
LoweredChain lower_chain(const PixelWork& work, const PixelInput& input);

/// The size that `resize` scales an image to, before any padding. Throws Error past the limits on images.
ImageSize resized_size(const ResizeOp& resize, ImageSize image);

}  // namespace triroute
