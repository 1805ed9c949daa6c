// Pixel work on the host: every chain as one fused pass over rows that stay in cache.
#pragma once

#include "device/backend.hpp"

namespace triroute {

/// `work` has to outlive the program. With several `options.threads`, a large image is split into bands.
std::unique_ptr<Program> make_pixel_program(const PixelWork& work, const ProgramOptions& options);

/// Names the instruction set in use on this processor: "fused:x86-64-v3".
std::string pixel_implementation();

}  // namespace triroute
