// Targets, held against the samples of one run or of several.
#pragma once

#include <span>

#include "report/report.hpp"

namespace triroute {

/// One of a job's own targets, in the machine's units.
struct JobLimit {
  int job = 0;
  Check check;  ///< with its name, job, limit and unit
};

/// In the order of `RunSample::jobs`. Throws Invalid for one that does not convert to `units`.
std::vector<JobLimit> job_limits(std::span<const Job> jobs, const Units& units);

/// Completes `check` from one value for each run. `how` says where they came from. A limit with no value fails.
Check held_against(Check check, std::vector<double> values, std::string_view how);

/// `deadline`, `energy` and then the jobs' own targets, on the medians of `samples`.
std::vector<Check> target_checks(const RunReport& report, std::span<const JobLimit> limits,
                                 std::span<const RunSample> samples);

}  // namespace triroute
