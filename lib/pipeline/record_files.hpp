// A run as a machine file and a manifest of abstract jobs. Neither holds a path, an argument or a command's output.
#pragma once

#include "pipeline/batch.hpp"
#include "report/json_values.hpp"

namespace triroute {

struct RecordedRun {
  const Options& options;
  const Batch& batch;
  const RunReport& report;
  const exec::RunRecord& record;  ///< empty where nothing ran
};

/// As the run found it, where the candidate took part. A guess is not a cost.
Cost recorded_cost(const RecordedRun& run, int candidate);

/// The costs, the failures as faults, and the support lists.
json_values::Json recorded_machine(const RecordedRun& run);

/// A device's `operators`, as a machine file has them; empty where none of its runtimes has a list.
json_values::Json recorded_operators(const Batch& batch, int device);

/// Its jobs are in the batch's order.
json_values::Json recorded_manifest(const RecordedRun& run);

/// A job's target as a manifest states it.
std::string target_text(const Check& target);

}  // namespace triroute
