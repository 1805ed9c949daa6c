#include "pipeline/run.hpp"

#include <algorithm>
#include <filesystem>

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

void conclude(RunReport& report, const Batch& batch, const Steering& steering, const exec::RunRecord& record,
              OutputFolder& folder) {
  const Findings findings{batch.jobs, record, batch.manifest.targets.max_failed, batch.files.count(),
                          batch.files.changed()};
  list_problems(report, batch, findings);
  try {
    if (findings.publishable()) publish(folder, batch.manifest);
    report.published = findings.publishable();
  } catch (const std::exception& failure) {
    report.errors.push_back({failure.what()});
  }
  report.time = batch.platform->end_time(record);
  summarise(report, batch, steering, record);
  judge(report, findings);
  if (report.verdict == Verdict::error) report.signal = caught_signal();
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
  if (std::ranges::any_of(batch.jobs, &Job::command)) start_guardian();

  RunReport report{.folder = folder.path(),
                   .devices = batch.platform->devices,
                   .total_items = batch.total_items(),
                   .warnings = batch.warnings};
  std::optional<Steering> steering;
  exec::RunRecord record;
  if (batch.refusals.empty() && batch.energy_obstacle.empty()) {
    steering.emplace(batch, options.effort, options.force ? Steering::Purpose::forced_run : Steering::Purpose::run);
    record = execute(batch, *steering, folder.staged_results(), folder.scratch(), /*show_progress=*/true);
  }
  const bool refused = !steering || steering->refused();
  report.plan = steering ? explain(batch, steering->outlook(), options.effort, Platform::Measure::never, refused)
                         : explain_refusal(batch);
  if (refused) {
    if (!batch.platform->simulated) report.time = batch.platform->now();
    report.errors = report.plan.errors;
    judge_refusal(report);
  } else {
    conclude(report, batch, *steering, record, folder);
  }

  const exec::Layout no_layout;
  folder.write_report(
      "trace.json", steering ? trace_json({report, record, steering->layout(), batch.route_names, batch.platform->power,
                                           steering->outlook().costs, steering->start()})
                             : trace_json({report, record, no_layout}));
  std::string json = to_json(report);
  folder.write_report("report.json", json);
  if (steering)
    batch.platform->learn(batch.jobs, batch.routing, record,
                          report.published ? std::optional(*report.time - record.end) : std::nullopt);
  batch.platform->save();
  return {std::move(report), std::move(json)};
}

}  // namespace triroute
