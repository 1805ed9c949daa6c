#pragma once

#include "pipeline/steering.hpp"

namespace triroute {

/// The account with each job's energy for one item, and with what keeps a target from passing on any of its figures.
/// `completed` is the items of each candidate.
EnergyAccount judged_energy(const Batch& batch, const Reckoning& reckoning, std::span<const std::int64_t> completed);

/// The account of a run that is going on, without its jobs. Call it only where the steering could be called. It waits
/// for nothing, and takes time in step with the number of routes.
EnergyAccount energy_so_far(const Batch& batch, const Steering& steering, const exec::RunRecord& record, double now);

}  // namespace triroute
