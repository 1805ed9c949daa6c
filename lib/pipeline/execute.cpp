#include "pipeline/execute.hpp"

#include "core/clock.hpp"
#include "exec/runner.hpp"
#include "io/console.hpp"
#include "io/interrupt.hpp"
#include "pipeline/energy_summary.hpp"
#include "pipeline/redo.hpp"
#include "report/terminal.hpp"

namespace triroute {
namespace {

using Watch = decltype(exec::Run::watch);

exec::RunnerSettings runner_settings(const Batch& batch, const Steering& steering, const std::string& results_folder,
                                     const std::string& scratch_folder, exec::Journal* journal) {
  exec::RunnerSettings settings{batch.jobs,     batch.routing,          steering.layout(), {},
                                batch.timeouts, batch.platform->memory, results_folder,    scratch_folder,
                                journal};
  for (const Candidate& candidate : batch.routing.candidates)
    settings.watts.push_back(batch.platform->lane_power(candidate));
  return settings;
}

exec::RunRecord run_schedule(const Batch& batch, Steering& steering, exec::Runner& runner, exec::RunRecord so_far,
                             Watch watch) {
  std::optional<exec::Schedule> schedule = steering.decide(so_far);
  if (!schedule) return so_far;
  return batch.platform->execute({steering.layout(), *std::move(schedule), std::move(so_far), runner,
                                  [&](const exec::RunRecord& seen) { return steering.decide(seen); },
                                  std::move(watch)});
}

/// Shows progress, notes what has been spent, and says when a target is already missed.
Watch watch_for(const Batch& batch, const Steering& steering, Attempt& attempt) {
  static constexpr double kLookSeconds = 0.1;
  static constexpr double kShareOfTime = 0.005;
  return [&, next_look = steady_seconds() + kLookSeconds, total = batch.total_items()](
             const exec::RunRecord& record, double now) mutable -> std::optional<std::string> {
    if (batch.fail_fast && !plan::keeps(attempt.earlier_time() + now, batch.deadline))
      return "--fail-fast stopped the run at its deadline";
    if (steady_seconds() < next_look) return std::nullopt;
    const double began = steady_seconds();
    print_progress(progress_line(record.total.settled(), total, now, batch.platform->units.time));
    const Attempt::Spent spent = attempt.spend(now, energy_so_far(batch, steering, record, now));
    // With very many routes, looking takes long enough to be worth doing less often.
    next_look = began + std::max(kLookSeconds, (steady_seconds() - began) / kShareOfTime);
    if (batch.fail_fast && spent.basis != EnergyBasis::unavailable && !plan::keeps(spent.energy, batch.energy_budget))
      return "--fail-fast stopped the run at its energy budget";
    return std::nullopt;
  };
}

/// Returns the jobs that now have results which rest on a narrow precision being good enough.
std::set<int> take_over(const Batch& batch, const Steering& steering, Attempt& attempt, exec::Runner& runner,
                        exec::RunRecord& record) {
  std::set<int> on_trust;
  try {
    for (int job = 0; job < std::ssize(batch.jobs); ++job) {
      const exec::Runner::Restored restored = runner.restore(job, *attempt.earlier_work());
      exec::add_items(record, steering.layout(), job, restored.outcome);
      if (restored.on_trust) on_trust.insert(job);
    }
    if (caught_signal() == 0) attempt.forget_earlier_work();
  } catch (const std::exception& failure) {
    record.stop_cause = fmt::format("cannot resume: {}", failure.what());
  }
  return on_trust;
}

}  // namespace

exec::RunRecord execute(const Batch& batch, Steering& steering, Attempt& attempt) {
  if (const exec::EarlierWork* earlier = attempt.earlier_work()) {
    std::vector<std::vector<Range>> kept(batch.jobs.size());
    for (int job = 0; job < std::ssize(kept); ++job) kept[job] = earlier->kept(job);
    steering.keep(std::move(kept));
  }
  const std::string results_folder = attempt.folder().staged_results();
  exec::RunRecord record = exec::blank_record(steering.layout());
  while (true) {
    exec::Runner runner(
        runner_settings(batch, steering, results_folder, attempt.folder().scratch(), &attempt.journal()));
    std::set<int> on_trust;
    if (attempt.earlier_work() != nullptr) on_trust = take_over(batch, steering, attempt, runner, record);
    record = run_schedule(batch, steering, runner, std::move(record), watch_for(batch, steering, attempt));
    print_progress("");

    for (std::size_t candidate = 0; candidate < record.imprecise.size(); ++candidate) {
      const int job = batch.routing.candidates[candidate].job;
      if (record.imprecise[candidate] && on_trust.contains(job)) record.tainted_jobs.insert(job);
    }
    for (const int job : record.tainted_jobs) attempt.journal().distrust(job);
    std::vector<bool> redo = jobs_to_redo(batch, record);
    if (redo.empty()) return record;
    for (int job = 0; job < std::ssize(redo); ++job) {
      if (redo[job]) attempt.journal().start_again(job);
    }
    discard_results(batch, redo, results_folder, record);
    steering.start_again(std::move(redo), record);
  }
}

exec::RunRecord execute(const Batch& batch, Steering& steering, const std::string& results_folder,
                        const std::string& scratch_folder) {
  exec::Runner runner(runner_settings(batch, steering, results_folder, scratch_folder, nullptr));
  return run_schedule(batch, steering, runner, exec::blank_record(steering.layout()), {});
}

}  // namespace triroute
