#pragma once

#include "pipeline/options.hpp"
#include "report/report.hpp"

namespace triroute {

/// Plans without running any command or publishing anything. Work that has never been timed is timed on a few items.
/// Throws Invalid.
PlanReport plan_manifest(const Options& options);

}  // namespace triroute
