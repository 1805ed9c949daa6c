// PNG and JPEG files. Errors give the cause; the caller knows the file's name.
#pragma once

#include <optional>

#include "core/tensor.hpp"
#include "io/image_size.hpp"

namespace triroute {

/// `image` is u8: (height, width), or (height, width, channels) with 1, 3 or 4 channels. Throws Error for any other.
Bytes encode_png(const Tensor& image);
/// Alpha is dropped.
Bytes encode_jpeg(const Tensor& image, int quality);

/// An image file with the channels that it was saved with, for comparing results: (height, width) where it is gray.
/// Throws Error.
Tensor decode_image_as_saved(const Bytes& file);

/// The size of an array that `encode_png` takes. Throws Error, with the fix, for any other type.
ImageSize image_size_of(const TensorType& type);

struct DecodeOptions {
  int channels = 3;              ///< 1, 3 or 4
  int reduction = 1;             ///< 2, 4 or 8 divides each side, rounding up; only where the reader `can_reduce`
  std::optional<Window> needed;  ///< pixels outside this part of the result may be left unset
  std::size_t memory_limit = SIZE_MAX;
};

/// What has to be done to a stored image to make it upright: first the transposition, then the mirrors.
struct Orientation {
  bool transposed = false;
  bool mirror_x = false;
  bool mirror_y = false;
};

class ImageDecoder;

/// A PNG or JPEG file, told by its content. Everything that it reports and gives is upright.
class ImageReader {
 public:
  /// Reads the header of `file`, which has to outlive the reader. Throws Error, naming a format that is not read.
  explicit ImageReader(const Bytes& file);
  ~ImageReader();

  /// With the fewest of 1, 3 or 4 channels that lose nothing.
  ImageSize size() const;
  Orientation orientation() const { return orientation_; }
  bool can_reduce() const;

  /// u8 (height, width, channels); call it once. Throws Error for damaged data, which is never padded.
  Tensor decode(DecodeOptions options);

 private:
  std::unique_ptr<ImageDecoder> decoder_;
  Orientation orientation_;
};

}  // namespace triroute
