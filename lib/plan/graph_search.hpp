// The search for many tasks joined by edges.
#pragma once

#include "plan/steps.hpp"
#include "plan/tasks.hpp"

namespace triroute::plan {

/// Starts from HEFT's plan, however few the steps, so it never does worse.
void search_graph(Search& search, const Tasks& tasks, Steps steps);

}  // namespace triroute::plan
