// Rearranging 8-bit pixels. Nothing here reads or writes a byte beyond the pixels that it is given.
#pragma once

#include <cstddef>
#include <cstdint>

#include "io/image_size.hpp"

namespace triroute {

/// From 1 (gray), 2 (gray and alpha), 3 or 4 channels to 1, 3 or 4, exactly as Pillow's `convert` does: alpha is
/// dropped, or made opaque.
void convert_channels(const std::uint8_t* from, int from_channels, std::uint8_t* to, int to_channels,
                      std::size_t pixels);

/// Fills an image of `size`, whose rows are `to_stride` bytes apart, taking pixel (x, y) from
/// `from + x * x_step + y * y_step`. That serves any turn or mirror.
void gather_pixels(const std::uint8_t* from, std::ptrdiff_t x_step, std::ptrdiff_t y_step, std::uint8_t* to,
                   std::ptrdiff_t to_stride, ImageSize size);

}  // namespace triroute
