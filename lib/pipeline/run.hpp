#pragma once

#include "pipeline/options.hpp"
#include "report/report.hpp"

namespace triroute {

struct FinishedRun {
  RunReport report;
  std::string json;        ///< as report.json has it
  bool handed_on = false;  ///< to the next run of a `--repeat`; there is then no report
};

enum class Reports { in_files, json_in_memory };

/// Probes, plans, executes and reports. Throws Invalid, having published nothing; any other end is in the report.
FinishedRun run_manifest(Options options, Reports reports);

/// For a run that cannot even begin: the last one's verdict must not be left standing. Its results stay.
void withdraw_reports(const Options& options);

/// Takes a step that comes before the output folder is opened.
template <typename Step>
auto or_withdraw_reports(const Options& options, const Step& step) {
  try {
    return step();
  } catch (const Failure&) {
    withdraw_reports(options);
    throw;
  }
}

}  // namespace triroute
