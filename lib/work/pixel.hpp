// What a chain of pixel ops means, on any device.
#pragma once

#include "work/demand.hpp"
#include "work/item.hpp"
#include "work/pixel_ops.hpp"

namespace triroute {

struct PixelWork {
  std::vector<PixelOp> ops;  ///< a `TensorOp` can only be the last
  int channels = 3;          ///< that every input is converted to: 1 (gray), 3 (RGB) or 4 (RGBA)
  bool fast_decode = false;  ///< a JPEG may be decoded at reduced size where the first op is a resize
  int jpeg_quality = 90;     ///< of a .jpg output
};

/// Decodes a PNG, JPEG or .npy file's bytes into the item that a lane takes: one u8 (height, width, channels) tensor
/// and its geometry. Pixels that the chain crops away may be left unset. Throws Error for a file that is damaged,
/// not an image, or larger than `memory_limit` decoded.
Item decode_pixel_input(const PixelWork& work, const Bytes& file, std::size_t memory_limit);

/// The same for an item that already holds a tensor (rows, random, another job's result).
Item adopt_pixel_input(const PixelWork& work, Item item);

/// The type of the tensor that `decode_pixel_input` would give, read from the file's header alone. It ignores
/// reduced-size decoding, because the size of the result follows from the full size.
TensorType peek_pixel_input(const PixelWork& work, const Bytes& file);

/// Takes any type that `adopt_pixel_input` does. Throws Error where the chain cannot run on it.
Demand demand_of(const PixelWork& work, const TensorType& input);

/// The ops' names, in order.
std::vector<std::string> operation_names(const PixelWork& work);

/// Whether the result is an 8-bit image, as opposed to a `tensor`.
bool yields_image(const PixelWork& work);

}  // namespace triroute
