#include "pipeline/plan.hpp"

#include "io/interrupt.hpp"
#include "io/temporary.hpp"
#include "pipeline/execute.hpp"
#include "pipeline/explain.hpp"

namespace triroute {

PlanReport plan_manifest(const Options& options) {
  const Batch batch(read_manifest(options.manifest, options.overrides), options, [](const std::string& /*path*/) {});
  if (!batch.can_be_planned()) return explain_refusal(batch);

  watch_for_interrupts();
  const TemporaryFolder trials;
  Steering steering(batch, options.effort, Steering::Purpose::measure);
  const exec::RunRecord record = execute(batch, steering, trials.path() + "/results", trials.path());
  if (record.stop_cause && !record.stop_cause->empty()) throw Error("{}", *record.stop_cause);

  PlanReport report = with_advice(explain(batch, steering.outlook(), Platform::Measure::if_unknown), steering.outlook(),
                                  options.effort);
  for (const exec::Problem& problem : record.problems) {
    const Job& job = batch.jobs[problem.job];
    report.warnings.push_back(fmt::format("job \"{}\"{}: {}", job.id(),
                                          problem.index >= 0 ? ", item " + job.naming->name(problem.index) : "",
                                          problem.message));
  }
  if (options.frontier) {
    report.frontier =
        report.energy.value ? trade_off(batch, steering.outlook(), options.effort) : std::vector<FrontierPoint>();
    if (!report.time.value) report.warnings.emplace_back("there is no frontier while a job's cost is unknown");
    if (report.energy_basis == EnergyBasis::unavailable)
      report.warnings.push_back("a frontier needs energy; " +
                                power_block(batch.platform->devices, batch.platform->power));
  }
  batch.platform->learn(batch.jobs, batch.routing, record, std::nullopt);
  batch.platform->save();
  return report;
}

}  // namespace triroute
