// Costs alone do not give a run's verdict: a narrow miss could replay as a pass. So a recording is replayed, and
// adjusted until it ends as the run did.
#pragma once

#include "pipeline/record_files.hpp"

namespace triroute {

struct FittedRecording {
  json_values::Json manifest;
  json_values::Json machine;
  std::vector<std::string> arguments;
  json_values::Json report;        ///< of its replay
  std::vector<std::string> notes;  ///< where that differs from the run
};

/// Throws Error where no adjustment gives the run's exit status.
FittedRecording fit_recording(const RecordedRun& run);

}  // namespace triroute
