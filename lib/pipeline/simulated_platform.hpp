#pragma once

#include "pipeline/platform.hpp"

namespace triroute {

/// The machine that `--machine` names. `manifest` is nothing for a bare `probe`. Throws Invalid.
std::unique_ptr<Platform> open_simulated_platform(const Options& options, const Manifest* manifest);

}  // namespace triroute
