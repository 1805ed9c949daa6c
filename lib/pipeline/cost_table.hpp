// A batch as the executor and the planner see it: shapes and numbers only.
#pragma once

#include "pipeline/batch.hpp"

namespace triroute {

exec::Layout lay_out(const Batch& batch);

/// The planner's problem, with the way back from its options to candidates.
struct CostTable {
  plan::Problem problem;
  std::vector<std::vector<int>> candidates;  ///< by job and option

  int candidate_of(const plan::Route& route) const { return candidates[route.job][route.option]; }
};

/// Candidates with unknown costs are left out, unless a job has no other: then it is taken to cost next to nothing,
/// which makes the plan's figures lower bounds. `start` is the time that passed before any work could begin.
CostTable tabulate(const Batch& batch, const exec::Layout& layout, std::span<const Cost> costs,
                   const std::vector<bool>& dropped, double start);

/// Whether the total covers any device that a candidate draws on.
bool energy_counts(const Batch& batch, int candidate);

/// Whether something rests on energy, and a candidate would seem to take less than it does because part of its is
/// unknown.
bool looks_free(const Batch& batch, int candidate, const Cost& cost);

/// The second device that a candidate draws power on, or -1.
inline int companion_of(const exec::Layout::Candidate& candidate) {
  return std::max(candidate.holds, candidate.feeder);
}

}  // namespace triroute
