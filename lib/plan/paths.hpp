// The problem without contention: every job has the machine to itself, and waits only for its edges.
#pragma once

#include <vector>

#include "plan/problem.hpp"

namespace triroute::plan {

/// What holds for one job in every plan.
struct Earliest {
  double start = 0;   ///< no route of it takes a slot sooner
  double finish = 0;  ///< nor does the last one end sooner
  double after = 0;   ///< and the jobs that wait for it then need this long
};

std::vector<Earliest> earliest_times(const Problem& problem);

}  // namespace triroute::plan
