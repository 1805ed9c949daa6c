#pragma once

#include "pipeline/attempt.hpp"
#include "pipeline/steering.hpp"

namespace triroute {

/// Runs what `steering` decides, until the work is done or it has nothing more to ask. The record is empty where it
/// asks for nothing at all.
exec::RunRecord execute(const Batch& batch, Steering& steering, Attempt& attempt);

/// The same for trials alone, of which nothing is kept.
exec::RunRecord execute(const Batch& batch, Steering& steering, const std::string& results_folder,
                        const std::string& scratch_folder);

}  // namespace triroute
