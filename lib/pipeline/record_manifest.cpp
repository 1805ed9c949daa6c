#include <algorithm>
#include <set>

#include "pipeline/record_files.hpp"
#include "report/gate_limits.hpp"

namespace triroute {
namespace {

using namespace json_values;

Json selectors_json(std::span<const Selector> selectors) {
  return list(selectors, [](const Selector& selector) { return text(selector.value); });
}

Json targets_json(const Batch& batch) {
  const Targets& targets = batch.manifest.targets;
  const Units& units = batch.platform->units;
  Object object;
  if (batch.deadline) object("deadline", target_text({.limit = batch.deadline, .unit = units.time}));
  if (batch.energy_budget) object("energy", target_text({.limit = batch.energy_budget, .unit = units.energy}));
  if (!targets.energy_devices.empty()) object("energy_devices", selectors_json(targets.energy_devices));
  return object("objective", name_of(targets.objective))("max_failed", targets.max_failed);
}

/// An abstract job streams from one other at most, and waits for the rest.
void add_edges(Object& object, const Job& job, std::span<const Job> jobs) {
  std::set<int> after(job.after.begin(), job.after.end());
  int from = -1;
  for (const Operand& operand : job.operands) {
    const int producer = operand.producer();
    if (producer < 0 || producer == from) continue;
    if (from < 0 && jobs[producer].work.items == job.work.items) {
      from = producer;
    } else {
      after.insert(producer);
    }
  }
  if (from >= 0) object("inputs", Object()("from", text(jobs[from].id())));
  if (from < 0) object("count", job.work.items);
  if (!after.empty()) object("after", list(after, [&](int other) { return text(jobs[other].id()); }));
}

/// A job that never started has no cost, and a simulated run needs one.
bool needs_estimate(const RecordedRun& run, int job) {
  if (run.report.verdict == Verdict::refused) return false;
  return std::ranges::none_of(run.batch.routing.jobs[job].candidates, [&](int candidate) {
    return run.batch.routing.candidates[candidate].allowed && recorded_cost(run, candidate).known();
  });
}

Json job_json(const RecordedRun& run, int index) {
  const Job& job = run.batch.jobs[index];
  Object object;
  object("id", text(job.id()))("kind", "abstract");
  add_edges(object, job, run.batch.jobs);
  // The selectors of a command that `uses` an accelerator name that, while its cost is on the CPU.
  if (!job.devices.empty() && (job.command() == nullptr || !job.command()->uses))
    object("devices", selectors_json(job.devices));
  if (!job.fallback.empty()) object("fallback", selectors_json(job.fallback));
  if (job.work.precision != Precision::i8 && !job.precisions.empty() && job.precisions != std::vector{Precision::f32})
    object("precision", list(job.precisions, name_of<Precision>));
  if (needs_estimate(run, index))
    object("estimate", target_text({.limit = job.work.estimate.value_or(0), .unit = run.batch.platform->units.time}));
  return object;
}

}  // namespace

std::string target_text(const Check& target) { return fmt::format("{:.12g} {}", *target.limit, target.unit); }

Json recorded_manifest(const RecordedRun& run) {
  Json jobs = Json::array();
  for (int job = 0; job < std::ssize(run.batch.jobs); ++job) jobs.push_back(job_json(run, job));
  for (const JobLimit& limit : job_limits(run.batch.jobs, run.batch.platform->units))
    jobs[limit.job]["targets"][limit.check.name] = target_text(limit.check);
  return Object()("description", nullptr)("targets", targets_json(run.batch))("jobs", std::move(jobs));
}

}  // namespace triroute
