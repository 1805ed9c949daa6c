#pragma once

#include "pipeline/options.hpp"
#include "report/report.hpp"

namespace triroute {

/// `--slurm`: submits the shards, waits for them and merges. Throws Invalid, having submitted nothing.
RunReport run_on_slurm(const Options& options);

}  // namespace triroute
