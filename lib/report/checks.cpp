#include "report/checks.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "report/regression.hpp"

namespace triroute {
namespace {

Status pass_if(bool holds) { return holds ? Status::pass : Status::fail; }

/// Where some cost is unknown, a bound can still show that the limit is passed.
Check predicted_check(std::string name, const Prediction& figure, const std::string& unit) {
  const bool by_bound = !figure.value && figure.lower_bound && !plan::keeps(*figure.lower_bound, figure.limit);
  const std::optional<double> value = by_bound ? figure.lower_bound : figure.value;
  return held_against({.name = std::move(name), .limit = figure.limit, .unit = unit},
                      value ? std::vector{*value} : std::vector<double>(),
                      by_bound ? "or more predicted" : "predicted");
}

std::int64_t checks_answered(const Findings& findings) {
  std::int64_t answered = 0;
  for (std::size_t job = 0; job < findings.jobs.size(); ++job) {
    const CommandWork* command = findings.jobs[job].command();
    if (command != nullptr && command->check) answered += findings.record.jobs[job].completed;
  }
  return answered;
}

void add_accuracy_checks(std::vector<Check>& checks, const Findings& findings) {
  const std::size_t before = checks.size();
  for (std::size_t index = 0; index < findings.jobs.size(); ++index) {
    const Job& job = findings.jobs[index];
    if (job.ranking.truth.empty()) continue;
    checks.push_back(
        accuracy_check(job.id(), findings.record.jobs[index].right_class, job.work.items, job.ranking.min_accuracy));
  }
  if (checks.size() == before) checks.push_back({"accuracy", Status::skipped, "no truth was given"});
}

}  // namespace

Check correct_check(const exec::Tally& total, std::int64_t answered) {
  if (total.wrong > 0)
    return {"correct", Status::fail, counted(total.wrong, "wrong result"), 0, total.wrong, total.wrong};
  if (total.verified + answered == 0)
    return {"correct", Status::skipped, "nothing to compare: the reference route did the work"};
  std::vector<std::string> evidence;
  if (total.verified > 0) evidence.push_back(counted(total.verified, "item") + " compared");
  if (answered > 0) evidence.push_back(counted(answered, "check command") + " passed");
  return {"correct", Status::pass, join(evidence), 0, 0, 0};
}

Check sources_check(std::int64_t watched, std::span<const std::string> changed) {
  if (watched == 0) return {"sources_unchanged", Status::pass, "no source is a file", 0, 0, 0};
  if (changed.empty()) return {"sources_unchanged", Status::pass, counted(watched, "file"), 0, 0, 0};
  return {
      "sources_unchanged", Status::fail,  fmt::format("{} changed during the run", counted(changed.size(), "file")), 0,
      changed.size(),      changed.size()};
}

// An item that failed was not classified rightly.
Check accuracy_check(const std::string& job, std::int64_t right, std::int64_t items, std::optional<double> least) {
  Check check{.name = "accuracy", .limit = least, .job = job, .unit = "%", .at_least = true};
  check.value = static_cast<double>(right) / static_cast<double>(items);
  check.detail =
      fmt::format("{}: {} of {} right ({:.1f}%)", job, with_commas(right), with_commas(items), *check.value * 100);
  if (!check.limit) return check;
  check.status = pass_if(*check.value >= *check.limit);
  check.over = std::max(0.0, *check.limit - *check.value);
  check.detail += fmt::format(", at least {:g}% wanted", *check.limit * 100);
  return check;
}

// Stopping early keeps no target, and a job that was cut short has missed none.
void withhold(Check& target) {
  if (!target.limit || (target.status == Status::fail && (target.job.empty() || target.value))) return;
  target.status = Status::skipped;
  target.detail += ", but nothing was published";
}

bool Findings::complete() const {
  if (record.stop_cause || record.total.failed > max_failed) return false;
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    const exec::Tally& tally = record.jobs[job];
    // A wrong result keeps the jobs that follow it from starting, and is a failure in its own right.
    if (record.total.wrong == 0 && tally.completed + tally.failed + tally.upstream != jobs[job].work.items)
      return false;
  }
  return true;
}

bool has_every_run(const RunReport& report) {
  return report.published && std::ssize(report.gate.samples) == report.gate.repeat;
}

void judge(RunReport& report, const Findings& findings, std::span<const JobLimit> limits, bool skip_mismatch) {
  const std::span<const RunSample> samples = report.gate.samples;
  std::vector<Check> targets = target_checks(report, limits, has_every_run(report) ? samples : samples.last(1));
  if (!report.published) std::ranges::for_each(targets, withhold);
  report.checks = {targets[0],
                   targets[1],
                   correct_check(findings.record.total, checks_answered(findings)),
                   {"unsupported", Status::pass, "each job ran only where it is allowed", 0, 0, 0},
                   sources_check(findings.sources_watched, findings.sources_changed)};
  add_accuracy_checks(report.checks, findings);
  report.checks.push_back(regression_check(report, skip_mismatch));
  report.checks.insert(report.checks.end(), targets.begin() + 2, targets.end());

  const bool missed = std::ranges::count(report.checks, Status::fail, &Check::status) > 0;
  const exec::RunRecord& record = findings.record;
  const bool broke = record.failed_fast ? record.total.failed > findings.max_failed
                                        : !findings.complete() || (findings.publishable() && !report.published);
  report.verdict = broke ? Verdict::error : missed || record.failed_fast ? Verdict::fail : Verdict::pass;
}

void judge_refusal(RunReport& report, std::span<const JobLimit> limits, bool skip_mismatch) {
  const Check regression = regression_check(report, skip_mismatch);
  const PlanReport& plan = report.plan;
  report.verdict = Verdict::refused;
  report.checks = {predicted_check("deadline", plan.time, plan.units.time),
                   predicted_check("energy", plan.energy, plan.units.energy)};
  const bool unsupported = plan.verdict == PlanVerdict::unsupported;
  for (Check& check : report.checks) {
    const bool caused_it = check.status == Status::fail && !unsupported && regression.status != Status::fail &&
                           (check.value || check.name == "energy" || plan.simulated);
    if (!caused_it) check.status = Status::skipped;
  }
  report.checks.push_back({"correct", Status::skipped, "nothing was published"});
  report.checks.push_back({"unsupported", pass_if(!unsupported),
                           unsupported ? "some work cannot run as the manifest asks" : "each job has a route"});
  report.checks.push_back({"sources_unchanged", Status::skipped, "nothing was published"});
  report.checks.push_back({"accuracy", Status::skipped, "nothing was published"});
  report.checks.push_back(regression);
  for (const JobLimit& limit : limits)
    report.checks.emplace_back(limit.check).detail = limit.check.job + ": nothing was published";
}

}  // namespace triroute
