#include "backends/opencl/pixel/pixel_program.hpp"

#include <algorithm>

#include "backends/opencl/pixel/pixel_lane.hpp"

namespace triroute::opencl {

std::unique_ptr<Program> make_pixel_program(std::span<const Unit> units, const PixelWork& work,
                                            const ProgramOptions& options) {
  return std::ranges::all_of(work.ops, is_per_pixel) ? make_per_pixel_program(units, work, options)
                                                     : make_pass_program(units, work, options);
}

}  // namespace triroute::opencl
