#pragma once

#include <span>

#include "pipeline/options.hpp"

namespace triroute {

/// Takes `GateOptions::series` to each run. It is not for users.
inline constexpr const char* kSeriesOption = "--series";

/// Runs the command line `arguments`, which `options` came from, in one fresh process after another, until one of
/// them reports. Returns its exit status.
int repeat_command(const Options& options, std::span<char* const> arguments);

}  // namespace triroute
