#pragma once

#include "pipeline/options.hpp"
#include "report/report.hpp"

namespace triroute {

struct FinishedRun {
  RunReport report;
  std::string json;  ///< as report.json has it
};

/// Probes, plans, executes and reports. Throws Invalid, having published nothing; any other end is in the report.
FinishedRun run_manifest(const Options& options);

/// For a run that cannot even begin: the last one's verdict must not be left standing. Its results stay.
void withdraw_reports(const Options& options);

}  // namespace triroute
