#pragma once

#include "manifest/node.hpp"
#include "work/pixel.hpp"

namespace triroute {

inline constexpr auto kPixelKeys = keywords("ops", "color", "decode", "quality");

/// Reads `kPixelKeys` from a job, whose keys have already been checked.
PixelWork read_pixel_work(const Node& job);

}  // namespace triroute
