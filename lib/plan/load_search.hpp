// The search for many tasks without edges, where all that matters is the load on each slot.
#pragma once

#include "plan/steps.hpp"
#include "plan/tasks.hpp"

namespace triroute::plan {

void search_loads(Search& search, const Tasks& tasks, Steps steps);

}  // namespace triroute::plan
