// PNG and JPEG files. Errors give the cause; the caller knows the file's name.
#pragma once

#include "core/tensor.hpp"

namespace triroute {

/// `image` is u8: (height, width), or (height, width, channels) with 1, 3 or 4 channels. Throws Error for any other.
Bytes encode_png(const Tensor& image);
Bytes encode_jpeg(const Tensor& image, int quality);

/// An image file with the channels that it was saved with, for comparing results. Throws Error.
Tensor decode_image_as_saved(const Bytes& file);

}  // namespace triroute
