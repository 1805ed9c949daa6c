// Under `auto`, a precision may fail after some of its results have gone out unverified. Those are made again.
#pragma once

#include "pipeline/batch.hpp"

namespace triroute {

/// By job, whether it has to run again: the tainted ones, all that follow them, and the producers of their inputs.
/// Empty where none has to, or where that would run a command twice; the record then has a wrong result for each taint.
std::vector<bool> jobs_to_redo(const Batch& batch, exec::RunRecord& record);

/// Takes those jobs' results out of the stage and their items out of the record. Their time and energy stay spent.
void discard_results(const Batch& batch, const std::vector<bool>& jobs, const std::string& results_folder,
                     exec::RunRecord& record);

}  // namespace triroute
