#include "pipeline/run.hpp"

#include <algorithm>

#include "io/guardian.hpp"
#include "io/interrupt.hpp"
#include "io/output_folder.hpp"
#include "pipeline/execute.hpp"
#include "pipeline/explain.hpp"
#include "pipeline/run_summary.hpp"
#include "report/checks.hpp"
#include "report/json_output.hpp"
#include "report/trace.hpp"

namespace triroute {
namespace {

const std::string kDefaultParent = "triroute-out";

Manifest read_or_withdraw_reports(const Options& options) {
  try {
    return read_manifest(options.manifest, options.overrides);
  } catch (const Invalid&) {
    withdraw_reports(options);
    throw;
  }
}

Batch open_batch(Manifest manifest, const Options& options, OutputFolder& folder) {
  folder.withdraw_reports();
  try {
    return {std::move(manifest), options, [&folder](const std::string& path) { folder.forbid_source(path); }};
  } catch (const SourceInOutputFolder&) {
    folder.restore_reports();
    throw;
  }
}

/// With `--job`, the results of the jobs that were left out stay as they are.
void publish(OutputFolder& folder, const Manifest& manifest) {
  const auto wrote_freely = [](const Job& job) {
    return job.command() != nullptr && job.command()->names(Placeholder::results);
  };
  const bool strays_are_theirs = std::ranges::any_of(manifest.left_out, wrote_freely);
  const auto belongs_to_another = [&](const std::string& path) {
    const auto could_own = [&](const Job& job) { return job.output && job.output->could_name(path); };
    return std::ranges::any_of(manifest.left_out, could_own) ||
           (strays_are_theirs && std::ranges::none_of(manifest.jobs, could_own));
  };
  folder.publish(manifest.left_out.empty() ? nullptr : std::function(belongs_to_another));
}

RunReport blank_report(const Batch& batch, const OutputFolder& folder) {
  return {.folder = folder.path(),
          .devices = batch.platform->devices,
          .total_items = batch.total_items(),
          .warnings = batch.warnings};
}

RunReport refuse(const Batch& batch, PlanReport plan, const OutputFolder& folder) {
  RunReport report = blank_report(batch, folder);
  if (!batch.platform->simulated) report.time = batch.platform->now();
  report.errors = plan.errors;
  report.plan = std::move(plan);
  judge_refusal(report);
  return report;
}

/// Publishes what may be published, which stops the clock, and then judges the run.
RunReport conclude(const Batch& batch, const Steering& steering, const exec::RunRecord& record, OutputFolder& folder) {
  RunReport report = blank_report(batch, folder);
  const Findings findings{batch.jobs, record, batch.manifest.targets.max_failed, batch.files.count(),
                          batch.files.changed()};
  try {
    if (findings.publishable()) publish(folder, batch.manifest);
    report.published = findings.publishable();
  } catch (const std::exception& failure) {
    report.errors.push_back({failure.what()});
  }
  report.time = batch.platform->end_time(record);

  report.plan = explain(batch, steering.outlook(), Platform::Measure::never);
  list_problems(report, batch, findings);
  summarise(report, batch, steering, record);
  judge(report, findings);
  if (report.verdict == Verdict::error) report.signal = caught_signal();
  return report;
}

FinishedRun write_reports(RunReport report, const std::string& trace, const OutputFolder& folder) {
  std::string json = to_json(report);
  folder.write_report("trace.json", trace);
  folder.write_report("report.json", json);
  return {std::move(report), std::move(json)};
}

}  // namespace

void withdraw_reports(const Options& options) {
  for (const std::string& path :
       options.out ? std::vector{*options.out} : output_folders_of(options.manifest, kDefaultParent)) {
    try {
      OutputFolder folder(path);
      folder.forbid_source(options.manifest);
      folder.withdraw_reports();
    } catch (const std::exception&) {
      continue;  // The folder is not ours to touch, and the first fault is the one to tell.
    }
  }
}

FinishedRun run_manifest(const Options& options) {
  Manifest manifest = read_or_withdraw_reports(options);
  OutputFolder folder(options.out.value_or(kDefaultParent + '/' + manifest.name));
  const Batch batch = open_batch(std::move(manifest), options, folder);
  folder.claim(options.manifest);
  watch_for_interrupts();
  if (!batch.can_be_planned()) {
    const RunReport report = refuse(batch, explain_refusal(batch), folder);
    return write_reports(report, trace_json({report, {}, {}}), folder);
  }

  if (std::ranges::any_of(batch.jobs, &Job::command)) start_guardian();
  Steering steering(batch, options.effort, options.force ? Steering::Purpose::forced_run : Steering::Purpose::run);
  const exec::RunRecord record =
      execute(batch, steering, folder.staged_results(), folder.scratch(), /*show_progress=*/true);
  const Outlook& outlook = steering.outlook();
  RunReport report =
      steering.refused()
          ? refuse(batch, with_advice(explain(batch, outlook, Platform::Measure::never), outlook, options.effort),
                   folder)
          : conclude(batch, steering, record, folder);

  batch.platform->learn(batch.jobs, batch.routing, record,
                        report.published ? std::optional(*report.time - record.end) : std::nullopt);
  batch.platform->save();
  const std::string trace = trace_json(
      {report, record, steering.layout(), batch.route_names, batch.platform->power, outlook.costs, steering.start()});
  return write_reports(std::move(report), trace, folder);
}

}  // namespace triroute
