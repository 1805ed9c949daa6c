#pragma once

#include <span>
#include <utility>
#include <vector>

#include "work/job.hpp"

namespace triroute {

/// The `wanted` jobs (all, where none is named) and those that they need, each after its needs and otherwise in the
/// manifest's order, with their references renumbered; then the rest. Throws Invalid for a cycle.
std::pair<std::vector<Job>, std::vector<Job>> order_jobs(std::vector<Job> jobs, std::span<const int> wanted);

}  // namespace triroute
