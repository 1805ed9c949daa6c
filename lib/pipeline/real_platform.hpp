#pragma once

#include "pipeline/platform.hpp"

namespace triroute {

/// This machine. The manifest's jobs have to outlive it.
std::unique_ptr<Platform> open_real_platform(const Options& options, const Manifest& manifest, bool refresh);

std::string own_executable();

bool has_kernel_job(const Manifest& manifest);
/// A user's kernel has no form for the host, so OpenCL on the CPU is its reference route.
bool is_kernel_reference(const Backend& backend);

}  // namespace triroute
