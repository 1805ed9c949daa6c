// Mistakes that show only once a job's sources are open. Each throws Invalid, so that no work is wasted on them.
#pragma once

#include <span>

#include "work/job.hpp"

namespace triroute {

/// Its sources suit its kind, its program exists, and its results suit the files that are to hold them.
void check_job(const Job& job, std::span<const Job> jobs, std::vector<std::string>& warnings);

/// What can be said once the types of a typical result are known.
void check_result_types(const Job& job);

/// No two results have one path, and none lies under another.
void check_outputs_are_distinct(std::span<const Job> jobs);

}  // namespace triroute
