#pragma once

#include <span>

#include "pipeline/options.hpp"

namespace triroute {

/// Takes `GateOptions::series` to each run. It is not for users.
inline constexpr const char* kSeriesOption = "--series";

/// Throws Invalid where a file that the command line names is a pipe. `option` is what reads it more than once.
void require_rereadable(const Options& options, std::string_view option);
bool lists_on_stdin(const Manifest& manifest);

/// Runs the command line `arguments`, which `options` came from, in one fresh process after another, until one of
/// them reports. Returns its exit status.
int repeat_command(const Options& options, std::span<char* const> arguments);

}  // namespace triroute
