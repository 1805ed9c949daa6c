#pragma once

#include "io/output_folder.hpp"
#include "pipeline/gating.hpp"
#include "report/trace.hpp"

namespace triroute {

struct FinishedRun {
  RunReport report;
  std::string json;        ///< as report.json has it, unless the reports were only to be in files
  bool handed_on = false;  ///< to the next run of a `--repeat`; there is then no report
};

enum class Reports { in_files, only_in_files, json_in_memory };

/// Probes, plans, executes and reports. Throws Invalid, having published nothing; any other end is in the report.
FinishedRun run_manifest(Options options, Reports reports);

/// The middle of that, in a folder that is claimed. `finish` is given the judged report, and what it rests on.
void run_batch(const Batch& batch, const Options& options, const Gating& gating, OutputFolder& folder,
               const std::function<void(RunReport&, const TraceInputs&)>& finish);

/// With `--job`, the results of the jobs that were left out stay as they are.
void publish_results(OutputFolder& folder, const Manifest& manifest);

/// `--out`, or the default for a manifest called `name`.
std::string output_path(const Options& options, const std::string& name);

/// Throws Invalid where `--shard`, `--slurm` or `--sbatch` does not go with the other options.
void check_sharding(const Options& options);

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

/// For a run that ended in `exception` before it had anything else to say.
void leave_report(OutputFolder& folder, const Options& options, const std::string& name,
                  const std::exception& exception);

/// Takes a step in the output folder.
template <typename Step>
auto or_leave_report(OutputFolder& folder, const Options& options, const std::string& name, const Step& step) {
  try {
    return step();
  } catch (const std::exception& exception) {
    leave_report(folder, options, name, exception);
    throw;
  }
}

}  // namespace triroute
