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

struct Paths {
  std::vector<Earliest> jobs;
  std::vector<double> begins;  ///< by option, numbered as in `option_offsets`: no item of it starts sooner
};

Paths trace_paths(const Problem& problem);

}  // namespace triroute::plan
