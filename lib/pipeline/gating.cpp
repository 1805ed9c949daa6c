#include "pipeline/gating.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/text.hpp"
#include "io/interrupt.hpp"
#include "pipeline/series.hpp"
#include "report/gate_statistics.hpp"
#include "report/regression.hpp"

namespace triroute {
namespace {

constexpr const char* kUsualLimit = "10%";
constexpr const char* kToSkip = "or pass --baseline-mismatch skip";

double parse_percentage(std::string_view typed) {
  const std::string_view text = trim(typed).substr(trim(typed).starts_with('+') ? 1 : 0);
  double percent = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), percent);
  if (error != std::errc() || !std::isfinite(percent) || percent < 0 || trim(text.substr(end - text.data())) != "%")
    throw Invalid(R"(--max-regression: expected a percentage with its sign, such as 10%, found "{}")", typed);
  return percent / 100;
}

Conditions conditions_of(const Batch& batch) {
  Conditions conditions{.simulated = batch.platform->simulated, .units = batch.platform->units};
  for (const Device& device : batch.platform->devices)
    conditions.devices[as_utf8(device.id)] = {as_utf8(device.name), device.slots};
  for (const Job& job : batch.jobs) conditions.items[as_utf8(job.id())] = job.work.items;
  return conditions;
}

/// Empty where the job can still run there.
std::string why_not_on(const Batch& batch, const exec::RunRecord& record, int job, int device) {
  const JobRouting& routing = batch.routing.jobs[job];
  std::string reason;
  for (const int index : routing.candidates) {
    const Candidate& candidate = batch.routing.candidates[index];
    if (candidate.device != device && candidate.holds != device) continue;
    if (!record.dropped[index] && (candidate.allowed || record.samples[index].chunks() > 0)) return {};
    reason = record.imprecise[index] ? "it does not keep the tolerance there"
             : record.dropped[index] ? "it failed there"
                                     : "that is only a fallback now";
  }
  if (!reason.empty()) return reason;
  std::vector<std::string> reasons;
  for (const Exclusion& exclusion : routing.exclusions) {
    if (exclusion.device == device && std::ranges::count(reasons, exclusion.reason) == 0)
      reasons.push_back(exclusion.reason);
  }
  return reasons.empty() ? "it is not among the job's devices" : join(reasons, "; ");
}

std::vector<std::string> lost_routes(const Baseline& baseline, const Batch& batch, const exec::RunRecord& record) {
  std::vector<std::string> lost;
  for (int job = 0; job < std::ssize(batch.jobs); ++job) {
    const std::string& id = batch.jobs[job].id();
    for (int device = 0; device < std::ssize(batch.routing.devices); ++device) {
      const std::string& name = batch.routing.devices[device].id;
      if (!baseline.placements.contains({as_utf8(id), as_utf8(name)})) continue;
      if (const std::string reason = why_not_on(batch, record, job, device); !reason.empty())
        lost.push_back(fmt::format("job \"{}\" can no longer run on {}: {}", id, name, reason));
    }
  }
  return lost;
}

JobFigure figure_for(const JobLimit& limit, const RunReport& report, const exec::RunRecord& record) {
  JobFigure figure{limit.check.job, limit.check.name};
  const exec::JobPace& pace = record.paces[limit.job];
  if (pace.completed == 0) return figure;
  if (figure.name == "energy_per_item") {
    if (limit.job >= std::ssize(report.energy.jobs)) return figure;
    figure.value = report.energy.jobs[limit.job].per_item;
    figure.obstacle = report.energy.jobs[limit.job].obstacle;
    return figure;
  }
  figure.value =
      figure.name == "throughput" ? static_cast<double>(pace.completed) / pace.working_time() : pace.latency(0.95);
  return figure;
}

void show_medians(RunReport& report) {
  std::vector<double> times;
  std::vector<double> setups;
  std::vector<double> energies;
  for (const RunSample& sample : report.gate.samples) {
    times.push_back(sample.time);
    setups.push_back(sample.setup);
    if (sample.energy) energies.push_back(*sample.energy);
  }
  report.time = spread_of(times).median;
  report.setup_time = spread_of(setups).median;
  report.energy.total = energies.size() == times.size() ? std::optional(spread_of(energies).median) : std::nullopt;
}

}  // namespace

Gating::Gating(const Options& options) : options_(options.gate), fail_fast_(options.fail_fast) {
  if (options_.repeats() && options.resume)
    throw Invalid("--repeat and --warmup time whole runs, and --resume does part of one; drop one or the other");
  if (options_.series) earlier_ = runs_so_far(*options_.series);
  if (!options_.baseline) {
    if (options_.max_regression) throw Invalid("--max-regression needs --baseline, the report to compare with");
    return;
  }
  comparison_ = {*options_.baseline, parse_percentage(options_.max_regression.value_or(kUsualLimit))};
  if (const auto text = baseline_text(options_)) {
    baseline_ = parse_baseline(*text, *options_.baseline);
  } else if (options_.skip_mismatch) {
    comparison_->mismatches = {"there is no report at " + *options_.baseline};
  } else {
    throw Invalid("--baseline: there is no report at {}; check the path, {}", *options_.baseline, kToSkip);
  }
}

void Gating::open(const Batch& batch) {
  limits_ = job_limits(batch.jobs, batch.platform->units);
  if (baseline_ && batch.can_be_planned()) comparison_->mismatches = mismatches(*baseline_, conditions_of(batch));
}

std::vector<Message> Gating::objections() const {
  if (!comparison_ || comparison_->mismatches.empty() || options_.skip_mismatch) return {};
  return {{fmt::format("the baseline {} cannot be compared: {}. Make a new one on this machine, {}", comparison_->path,
                       join(comparison_->mismatches, "; "), kToSkip)}};
}

void Gating::judge_refusal(RunReport& report) const {
  report.gate = {.repeat = options_.repeat.value_or(1), .warmup = options_.warmup, .baseline = comparison_};
  triroute::judge_refusal(report, limits_, options_.skip_mismatch);
}

void Gating::judge(RunReport& report, const Batch& batch, const Findings& findings) const {
  Gate& gate =
      report.gate = {.repeat = options_.repeat.value_or(1), .warmup = options_.warmup, .baseline = comparison_};
  if (!warming_up()) gate.samples.assign(earlier_.begin() + options_.warmup, earlier_.end());
  RunSample& sample =
      gate.samples.emplace_back(RunSample{*report.time, report.setup_time.value_or(0), report.energy.total,
                                          report.energy.uncertainty, report.energy.obstacle});
  for (const JobLimit& limit : limits_) sample.jobs.push_back(figure_for(limit, report, findings.record));

  if (baseline_ && (report.attempts > 1 || report.tally.reused > 0)) {
    gate.baseline->mismatches.emplace_back("this run resumed an earlier one");
  } else if (has_every_run(report) && !warming_up() && baseline_ && comparison_->mismatches.empty()) {
    gate.baseline->figures = compare_figures(*baseline_, report, comparison_->limit);
    gate.baseline->lost_routes = lost_routes(*baseline_, batch, findings.record);
  }
  triroute::judge(report, findings, limits_, options_.skip_mismatch);
  if (has_every_run(report) && gate.repeat > 1) show_medians(report);
}

bool Gating::hand_on(RunReport& report) const {
  const std::int64_t run = std::ssize(earlier_) + 1;
  if (!options_.series || run == options_.warmup + report.gate.repeat) return false;
  const auto inaccurate = [](const Check& check) { return check.name == "accuracy" && check.status == Status::fail; };
  // A miss waits for the median. Any other failure fails.
  const bool failed = !report.published || report.verdict == Verdict::error ||
                      std::ranges::any_of(report.checks, inaccurate) ||
                      (fail_fast_ && !warming_up() && report.verdict != Verdict::pass);
  if (!failed && caught_signal() == 0) {
    std::vector<RunSample> runs = earlier_;
    runs.push_back(report.gate.samples.back());
    triroute::hand_on(*options_.series, runs);
    return true;
  }
  const std::string where = warming_up() ? fmt::format("warm-up {} of {}", run, options_.warmup)
                                         : fmt::format("run {} of {}", run - options_.warmup, report.gate.repeat);
  if (failed) {
    if (report.verdict != Verdict::refused)
      report.warnings.push_back("stopped at " + where + ", which this report describes");
  } else {
    report.verdict = Verdict::error;
    report.signal = caught_signal();
    report.errors.push_back({"interrupted after " + where});
  }
  return false;
}

}  // namespace triroute
