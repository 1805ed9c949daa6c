// Chooses the searches that suit a problem, and shares the effort among them.
#pragma once

#include "plan/goal.hpp"

namespace triroute::plan {

/// As `make_plan`, but for any goal: the problem's own targets and objective are not read.
Plan solve(const Problem& problem, const Goal& goal, Effort effort);

}  // namespace triroute::plan
