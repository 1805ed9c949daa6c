// Choosing the tile that a work group of opencl/pixel_pass.cl makes.
#pragma once

#include <limits>
#include <span>

#include "pixel_pass.h"

namespace triroute::opencl {

struct Tiling {
  int width = 0;
  int height = 0;
  std::size_t count = 0;
  int second_tile = 0;  ///< these two are in words of local memory
  int words = 0;
  /// Roughly, the memory accesses that a work item waits for, over all tiles. Infinite where no tile fits.
  double cost = std::numeric_limits<double>::infinity();
};

/// The cheapest for making `width` x `height` pixels by `steps`, whose offsets point into `plan`.
Tiling choose_tiling(std::span<const Step> steps, std::span<const int> plan, int channels, int width, int height);

}  // namespace triroute::opencl
