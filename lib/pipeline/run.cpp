#include "pipeline/run.hpp"

#include <algorithm>

#include "core/parse.hpp"
#include "io/guardian.hpp"
#include "io/interrupt.hpp"
#include "io/output_folder.hpp"
#include "pipeline/execute.hpp"
#include "pipeline/explain.hpp"
#include "pipeline/gating.hpp"
#include "pipeline/record.hpp"
#include "pipeline/record_files.hpp"
#include "pipeline/repeat.hpp"
#include "pipeline/run_summary.hpp"
#include "pipeline/shard.hpp"
#include "pipeline/shard_division.hpp"
#include "report/files.hpp"
#include "report/json_output.hpp"

namespace triroute {
namespace {

const std::string kDefaultParent = "triroute-out";
const std::string kShardMark = ".shard-";

std::string shard_suffix(const std::string& shard) { return kShardMark + std::to_string(parse_shard(shard).index); }

/// Shards lie side by side, and one that cannot begin says nothing against the others.
bool is_default_folder(const Options& options, const std::string& path) {
  if (options.shard) return path.ends_with(shard_suffix(*options.shard));
  const std::size_t mark = path.rfind(kShardMark);
  return mark == std::string::npos || !parse_number<int>(path.substr(mark + kShardMark.size()));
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

RunReport blank_report(const Batch& batch, const OutputFolder& folder) {
  return {.folder = folder.path(),
          .devices = batch.platform->devices,
          .total_items = batch.total_items(),
          .shard = batch.shard ? std::optional(batch.shard->shard) : std::nullopt,
          .warnings = batch.warnings};
}

RunReport refuse(const Batch& batch, PlanReport plan, const Gating& gating, const OutputFolder& folder) {
  RunReport report = blank_report(batch, folder);
  if (!batch.platform->simulated) report.time = batch.platform->now();
  report.errors = plan.errors;
  report.plan = std::move(plan);
  gating.judge_refusal(report);
  return report;
}

/// Publishes what may be published, which stops the clock, and then judges the run.
RunReport conclude(const Batch& batch, const Steering& steering, const exec::RunRecord& record, const Gating& gating,
                   OutputFolder& folder, Attempt& attempt) {
  RunReport report = blank_report(batch, folder);
  const Findings findings{batch.jobs, record, batch.manifest.targets.max_failed, batch.files.count(),
                          batch.files.changed()};
  try {
    if (findings.publishable()) publish_results(folder, batch.manifest);
    report.published = findings.publishable();
  } catch (const std::exception& failure) {
    report.errors.push_back({failure.what()});
  }
  report.time = batch.platform->end_time(record);

  report.plan = explain(batch, steering.outlook(), Platform::Measure::never);
  list_problems(report, batch, findings);
  summarise(report, batch, steering, record);
  attempt.settle(report);
  gating.judge(report, batch, findings);
  if (report.verdict == Verdict::error) report.signal = caught_signal();
  return report;
}

/// Why the run cannot even be planned, if it cannot.
std::optional<PlanReport> objection_to(const Batch& batch, const Gating& gating) {
  if (batch.can_be_planned() && gating.objections().empty()) return std::nullopt;
  PlanReport plan = explain_refusal(batch);
  if (batch.can_be_planned()) plan.errors = gating.objections();
  return plan;
}

/// A recording that was asked for and cannot be made is an error, whatever became of the run.
void save(const Recording& recording, const RecordedRun& run, RunReport& report) {
  if (report.signal != 0) {
    report.warnings.emplace_back("an interrupted run is not recorded");
    return;
  }
  try {
    for (const std::string& note : recording.write(run)) report.warnings.push_back("in the recording, " + note);
  } catch (const std::exception& failure) {
    report.errors.push_back({fmt::format("cannot record the run: {}", failure.what())});
    report.verdict = Verdict::error;
    report.signal = caught_signal();
  }
}

FinishedRun run_in(OutputFolder& folder, Manifest manifest, const Options& options, Gating& gating,
                   const std::optional<Recording>& recording, Reports reports) {
  const Batch batch = open_batch(std::move(manifest), options, folder);
  gating.open(batch);
  folder.claim(options.manifest, options.resume);

  FinishedRun finished;
  run_batch(batch, options, gating, folder, [&](RunReport& report, const TraceInputs& run) {
    finished.handed_on = gating.hand_on(report);
    if (finished.handed_on) return;
    if (recording) save(*recording, {options, batch, report, run.record}, report);
    const std::string shard = batch.shard ? encode_record(close_shard(batch, report, run.record, folder)) : "";
    if (reports != Reports::json_in_memory) write_reports(run, folder, {.shard_record = shard});
    if (reports != Reports::only_in_files) finished.json = to_json(report);
    finished.report = std::move(report);
  });
  return finished;
}

}  // namespace

void run_batch(const Batch& batch, const Options& options, const Gating& gating, OutputFolder& folder,
               const std::function<void(RunReport&, const TraceInputs&)>& finish) {
  if (std::optional<PlanReport> objection = objection_to(batch, gating)) {
    RunReport report = refuse(batch, *std::move(objection), gating, folder);
    return finish(report, {report, {}, {}});
  }

  if (std::ranges::any_of(batch.jobs, &Job::command)) start_guardian();
  const bool forced = options.force || options.gate.repeats();
  Steering steering(batch, options.effort, forced ? Steering::Purpose::forced_run : Steering::Purpose::run);
  Attempt attempt(batch, folder);
  const exec::RunRecord record = execute(batch, steering, attempt);
  const Outlook& outlook = steering.outlook();
  RunReport report =
      steering.refused()
          ? refuse(batch, with_advice(explain(batch, outlook, Platform::Measure::never), outlook, options.effort),
                   gating, folder)
          : conclude(batch, steering, record, gating, folder, attempt);

  batch.platform->learn(batch.jobs, batch.routing, record,
                        report.published
                            ? std::optional(report.gate.samples.back().time - report.earlier_time - record.end)
                            : std::nullopt);
  batch.platform->save();
  finish(report, {report, record, steering.layout(), batch.route_names, batch.platform->power, outlook.costs,
                  steering.start()});
}

void publish_results(OutputFolder& folder, const Manifest& manifest) {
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

std::string output_path(const Options& options, const std::string& name) {
  if (options.out) return *options.out;
  return kDefaultParent + '/' + name + (options.shard ? shard_suffix(*options.shard) : "");
}

void check_sharding(const Options& options) {
  if (!options.sbatch.empty() && !options.slurm) throw Invalid("--sbatch needs --slurm N, the number of shards");
  if (!options.shard && !options.slurm) return;
  if (options.shard && options.slurm) throw Invalid("--slurm gives each task its own --shard; drop one or the other");
  if (options.shard) parse_shard(*options.shard);
  const char* const option = options.slurm ? "--slurm" : "--shard";
  require_rereadable(options, option);
  if (options.record) throw Invalid("--record saves a whole run on one machine, so it cannot go with {}", option);
  if (options.slurm && (options.gate.repeats() || options.gate.baseline || options.gate.max_regression)) {
    throw Invalid(
        "--repeat, --warmup and --baseline compare runs on one machine, so they cannot go with --slurm; use them on "
        "one "
        "--shard");
  }
}

void leave_report(OutputFolder& folder, const Options& options, const std::string& name,
                  const std::exception& exception) {
  const auto* failure = dynamic_cast<const Failure*>(&exception);
  const RunReport report{.verdict = failure != nullptr ? failure->verdict() : Verdict::error,
                         .signal = caught_signal(),
                         .plan = {.name = name},
                         .folder = folder.path(),
                         .errors = {{exception.what()}}};
  if (report.verdict == Verdict::invalid) return;
  try {
    folder.mark(options.manifest);
    write_reports({report, {}, {}}, folder);
  } catch (const std::exception&) {
    return;  // The first fault is the one to tell.
  }
}

void withdraw_reports(const Options& options) {
  for (const std::string& path :
       options.out ? std::vector{*options.out} : output_folders_of(options.manifest, kDefaultParent)) {
    try {
      if (!options.out && !is_default_folder(options, path)) continue;
      OutputFolder folder(path);
      folder.forbid_source(options.manifest);
      folder.withdraw_reports();
    } catch (const std::exception&) {
      continue;  // The folder is not ours to touch, and the first fault is the one to tell.
    }
  }
}

FinishedRun run_manifest(Options options, Reports reports) {
  or_withdraw_reports(options, [&] { check_sharding(options); });
  Gating gating = or_withdraw_reports(options, [&] { return Gating(options); });
  Manifest manifest = or_withdraw_reports(options, [&] { return read_manifest(options.manifest, options.overrides); });
  if (gating.warming_up()) options.fail_fast = false;
  std::optional<Recording> recording;
  if (options.record) or_withdraw_reports(options, [&] { recording.emplace(options, manifest.name); });
  const std::string name = manifest.name;
  OutputFolder folder(output_path(options, name));
  watch_for_interrupts();
  const auto run = [&] { return run_in(folder, std::move(manifest), options, gating, recording, reports); };
  return reports == Reports::json_in_memory ? run() : or_leave_report(folder, options, name, run);
}

}  // namespace triroute
