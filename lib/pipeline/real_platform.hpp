#pragma once

#include "pipeline/platform.hpp"

namespace triroute {

/// This machine. The manifest's jobs have to outlive it.
std::unique_ptr<Platform> open_real_platform(const Options& options, const Manifest& manifest, bool refresh);

}  // namespace triroute
