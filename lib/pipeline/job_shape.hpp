#pragma once

#include <span>

#include "work/job.hpp"

namespace triroute {

/// Looks at a typical item of a job whose sources are open, and sets all that follows from it: the work's input types,
/// demand and precision, and the job's precisions, tolerance and signature. The jobs that it reads have had their turn.
/// Throws Invalid where that item would certainly sink the run.
void find_shape(Job& job, std::span<const Job> jobs, bool failures_allowed);

}  // namespace triroute
