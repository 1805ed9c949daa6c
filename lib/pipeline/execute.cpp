#include "pipeline/execute.hpp"

#include "core/clock.hpp"
#include "exec/runner.hpp"
#include "io/console.hpp"
#include "pipeline/redo.hpp"
#include "report/terminal.hpp"

namespace triroute {

namespace {

exec::RunRecord execute_once(const Batch& batch, Steering& steering, exec::RunRecord so_far,
                             const std::string& results_folder, const std::string& scratch_folder, bool show_progress) {
  Platform& platform = *batch.platform;
  std::optional<exec::Schedule> schedule = steering.decide(so_far);
  if (!schedule) return so_far;

  exec::RunnerSettings settings{batch.jobs,     batch.routing,   steering.layout(), {},
                                batch.timeouts, platform.memory, results_folder,    scratch_folder};
  for (const Candidate& candidate : batch.routing.candidates) settings.watts.push_back(platform.lane_power(candidate));
  exec::Runner runner(std::move(settings));

  constexpr double kRedrawSeconds = 0.1;
  double drawn = steady_seconds();
  const auto draw = [&, total = batch.total_items()](const exec::RunRecord& record,
                                                     double now) -> std::optional<std::string> {
    if (batch.fail_fast && !plan::keeps(now, batch.deadline)) return "--fail-fast stopped the run at its deadline";
    if (!show_progress || steady_seconds() - drawn < kRedrawSeconds) return std::nullopt;
    drawn = steady_seconds();
    print_progress(progress_line(record.total.settled(), total, now, platform.units.time));
    return std::nullopt;
  };
  exec::RunRecord record = platform.execute({steering.layout(), *std::move(schedule), std::move(so_far), runner,
                                             [&](const exec::RunRecord& seen) { return steering.decide(seen); }, draw});
  print_progress("");
  return record;
}

}  // namespace

exec::RunRecord execute(const Batch& batch, Steering& steering, const std::string& results_folder,
                        const std::string& scratch_folder, bool show_progress) {
  exec::RunRecord record = exec::blank_record(steering.layout());
  while (true) {
    record = execute_once(batch, steering, std::move(record), results_folder, scratch_folder, show_progress);
    std::vector<bool> redo = jobs_to_redo(batch, record);
    if (redo.empty()) return record;
    discard_results(batch, redo, results_folder, record);
    steering.start_again(std::move(redo), record);
  }
}

}  // namespace triroute
