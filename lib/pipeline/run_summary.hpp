// From a run's record to the names and totals that its report gives.
#pragma once

#include "pipeline/steering.hpp"
#include "report/checks.hpp"

namespace triroute {

void list_problems(RunReport& report, const Batch& batch, const Findings& findings);

/// Items, routes, moves and energy. The report's time has to be set.
void summarise(RunReport& report, const Batch& batch, const Steering& steering, const exec::RunRecord& record);

}  // namespace triroute
