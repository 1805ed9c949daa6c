#pragma once

#include <span>

#include "backends/opencl/unit.hpp"
#include "device/backend.hpp"

namespace triroute::opencl {

/// The chain has to outlive the program. Lanes are dealt out to `units` in turn.
std::unique_ptr<Program> make_pixel_program(std::span<const Unit> units, const PixelWork& work,
                                            const ProgramOptions& options);

}  // namespace triroute::opencl
