// The reports that a run leaves behind.
#pragma once

#include <string>

#include "io/output_folder.hpp"
#include "report/trace.hpp"

namespace triroute {

struct ReportExtras {
  TextWriter trace;               ///< in place of the run's own
  std::string_view shard_record;  ///< under `--shard`
};

/// Writes trace.json, junit.xml, summary.md, report.html and, last, report.json. Where one cannot be written it throws
/// Error and none is left, unless the verdict is an error already.
void write_reports(const TraceInputs& run, const OutputFolder& folder, const ReportExtras& extras = {});

/// Appends the summary to the file that GITHUB_STEP_SUMMARY names, if any. A failure to do so is only a warning.
void append_step_summary(const RunReport& report);

}  // namespace triroute
