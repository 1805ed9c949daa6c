// A lowered chain, cut into as few launches of opencl/pixel_pass.cl as pays. Nothing here calls OpenCL.
#pragma once

#include "work/pixel_stages.hpp"

namespace triroute::opencl {

struct PassLaunch {
  int offset = 0;    ///< of its `Pass` in the plan's words
  int channels = 0;  ///< the build of the kernel that it needs; 0: any
  std::size_t tiles = 0;
  std::size_t local_bytes = 0;
  std::size_t result_bytes = 0;  ///< for one image
};

/// Each launch reads what the one before wrote, and makes only what later ones need.
struct PassPlan {
  Window input;  ///< the part of the image that the first launch is given, row after row
  std::vector<PassLaunch> launches;
  std::vector<int> words;
};

PassPlan plan_passes(const LoweredChain& chain, ImageSize input);

}  // namespace triroute::opencl
