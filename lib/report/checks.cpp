#include "report/checks.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace triroute {
namespace {

Status pass_if(bool holds) { return holds ? Status::pass : Status::fail; }

/// `how` says where the value came from. A limit with no value to hold it against fails.
Check limit_check(std::string name, std::optional<double> limit, std::optional<double> value, std::string_view unit,
                  std::string_view how) {
  Check check{.name = std::move(name), .limit = limit, .value = value};
  const std::string shown = value ? fmt::format("{} {}", format_quantity(*value, unit), how) : "not known";
  if (!limit) {
    check.detail = value ? shown + "; no target" : "no target";
    return check;
  }
  check.status = pass_if(value && plan::keeps(*value, limit));
  if (value) check.over = check.status == Status::pass ? 0 : *value - *limit;
  check.detail = fmt::format("{}, limit {}", shown, format_quantity(*limit, unit));
  if (check.over > 0) check.detail += fmt::format(": {} over", format_quantity(*check.over, unit));
  return check;
}

/// Where some cost is unknown, a bound can still show that the limit is passed.
Check predicted_check(std::string name, const Prediction& figure, std::string_view unit) {
  const bool by_bound = !figure.value && figure.lower_bound && !plan::keeps(*figure.lower_bound, figure.limit);
  return limit_check(std::move(name), figure.limit, by_bound ? figure.lower_bound : figure.value, unit,
                     by_bound ? "or more predicted" : "predicted");
}

Check correct_check(const Findings& findings) {
  const exec::Tally& total = findings.record.total;
  std::int64_t answered = 0;
  for (std::size_t job = 0; job < findings.jobs.size(); ++job) {
    const CommandWork* command = findings.jobs[job].command();
    if (command != nullptr && command->check) answered += findings.record.jobs[job].completed;
  }
  if (total.wrong > 0)
    return {"correct", Status::fail, counted(total.wrong, "wrong result"), 0, total.wrong, total.wrong};
  if (total.verified + answered == 0)
    return {"correct", Status::skipped, "nothing to compare: the reference route did the work"};
  std::vector<std::string> evidence;
  if (total.verified > 0) evidence.push_back(counted(total.verified, "item") + " compared");
  if (answered > 0) evidence.push_back(counted(answered, "check command") + " passed");
  return {"correct", Status::pass, join(evidence), 0, 0, 0};
}

Check sources_check(const Findings& findings) {
  const std::vector<std::string>& changed = findings.sources_changed;
  if (findings.sources_watched == 0) return {"sources_unchanged", Status::pass, "no source is a file", 0, 0, 0};
  if (changed.empty()) return {"sources_unchanged", Status::pass, counted(findings.sources_watched, "file"), 0, 0, 0};
  return {
      "sources_unchanged", Status::fail,  fmt::format("{} changed during the run", counted(changed.size(), "file")), 0,
      changed.size(),      changed.size()};
}

void add_accuracy_checks(std::vector<Check>& checks, const Findings& findings) {
  const std::size_t before = checks.size();
  for (std::size_t index = 0; index < findings.jobs.size(); ++index) {
    const Job& job = findings.jobs[index];
    if (job.ranking.truth.empty()) continue;
    // An item that failed was not classified rightly.
    const std::int64_t right = findings.record.jobs[index].right_class;
    Check& check = checks.emplace_back(Check{.name = "accuracy", .limit = job.ranking.min_accuracy, .job = job.id()});
    check.value = static_cast<double>(right) / static_cast<double>(job.work.items);
    check.detail = fmt::format("{}: {} of {} right ({:.1f}%)", job.id(), with_commas(right),
                               with_commas(job.work.items), *check.value * 100);
    if (!check.limit) continue;
    check.status = pass_if(*check.value >= *check.limit);
    check.over = std::max(0.0, *check.limit - *check.value);
    check.detail += fmt::format(", at least {:g}% wanted", *check.limit * 100);
  }
  if (checks.size() == before) checks.push_back({"accuracy", Status::skipped, "no truth was given"});
}

Check no_baseline() { return {"regression", Status::skipped, "no baseline was given"}; }

}  // namespace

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

void judge(RunReport& report, const Findings& findings) {
  const PlanReport& plan = report.plan;
  report.checks = {
      limit_check("deadline", plan.time.limit, report.time, plan.units.time, plan.simulated ? "simulated" : "measured"),
      limit_check("energy", plan.energy.limit, report.energy.total, plan.units.energy, name_of(report.energy.basis)),
      correct_check(findings),
      {"unsupported", Status::pass, "each job ran only where it is allowed", 0, 0, 0},
      sources_check(findings),
  };
  // Stopping early keeps no target.
  for (Check& check : std::span(report.checks).first(2)) {
    if (check.status != Status::pass || report.published) continue;
    check.status = Status::skipped;
    check.detail += ", but nothing was published";
  }
  add_accuracy_checks(report.checks, findings);
  report.checks.push_back(no_baseline());

  const bool missed = std::ranges::count(report.checks, Status::fail, &Check::status) > 0;
  const bool broke = !findings.complete() || (findings.publishable() && !report.published);
  report.verdict = broke ? Verdict::error : missed ? Verdict::fail : Verdict::pass;
}

void judge_refusal(RunReport& report) {
  const PlanReport& plan = report.plan;
  report.verdict = Verdict::refused;
  report.checks = {predicted_check("deadline", plan.time, plan.units.time),
                   predicted_check("energy", plan.energy, plan.units.energy)};
  const bool unsupported = plan.verdict == PlanVerdict::unsupported;
  for (Check& check : report.checks) {
    const bool caused_it =
        check.status == Status::fail && !unsupported && (check.value || check.name == "energy" || plan.simulated);
    if (!caused_it) check.status = Status::skipped;
  }
  report.checks.push_back({"correct", Status::skipped, "nothing was published"});
  report.checks.push_back({"unsupported", pass_if(!unsupported),
                           unsupported ? "some work cannot run as the manifest asks" : "each job has a route"});
  report.checks.push_back({"sources_unchanged", Status::skipped, "nothing was published"});
  report.checks.push_back({"accuracy", Status::skipped, "nothing was published"});
  report.checks.push_back(no_baseline());
}

}  // namespace triroute
