#pragma once

namespace triroute {

/// Parses the arguments, runs the subcommand and returns its exit status. `started` is by `steady_seconds`.
int run_command_line(int argc, char** argv, double started);

}  // namespace triroute
