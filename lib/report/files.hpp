// The reports that a run leaves behind.
#pragma once

#include <string>

#include "io/output_folder.hpp"
#include "report/trace.hpp"

namespace triroute {

/// Writes trace.json, junit.xml, summary.md, report.html and, last, report.json, whose text it returns. Where one
/// cannot be written it throws Error and none is left, unless the verdict is an error already.
std::string write_reports(const TraceInputs& run, const OutputFolder& folder);

/// Appends the summary to the file that GITHUB_STEP_SUMMARY names, if any. A failure to do so is only a warning.
void append_step_summary(const RunReport& report);

}  // namespace triroute
