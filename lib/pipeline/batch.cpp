#include "pipeline/batch.hpp"

#include "core/hash.hpp"
#include "energy/metering.hpp"
#include "pipeline/shard.hpp"

namespace triroute {
namespace {

/// With energy at stake, a device whose energy nobody knows would look free.
std::vector<std::string> barred_devices(const Platform& platform, const Targets& targets) {
  std::vector<std::string> bars(platform.devices.size());
  for (int device = 0; device < std::ssize(bars); ++device) {
    if (!platform.power[device].always_on) bars[device] = energy_bar(device, platform.devices, platform.power, targets);
  }
  return bars;
}

RouteName name_route(const Batch& batch, int index) {
  const Candidate& candidate = batch.routing.candidates[index];
  const Job& job = batch.jobs[candidate.job];
  return {.job = job.id(),
          .device = batch.routing.devices[candidate.device].id,
          .runtime = candidate.runtime(),
          .precision = std::string(job.command() != nullptr ? "none" : name_of(candidate.precision)),
          .implementation = candidate.support.implementation,
          .holds = candidate.holds >= 0 ? batch.routing.devices[candidate.holds].id : "",
          .label = batch.routing.label(index)};
}

}  // namespace

Batch::Batch(Manifest read, const Options& options, PathGuard guard, bool refresh_drivers)
    : manifest(std::move(read)), files(std::move(guard)), fail_fast(options.fail_fast) {
  for (const auto& path : {std::optional(options.manifest), options.machine, options.overrides.power_file}) {
    if (path) files.guard()(*path);
  }
  // Opening a large model takes energy too, so the meter starts first.
  platform = open_platform(options, &manifest, refresh_drivers);
  try {
    open_jobs(manifest, files, warnings);
    if (options.shard) cut_to_shard(*this, options);
  } catch (const Refusal& refusal) {
    refusals.push_back({refusal.what()});
  }

  const Targets& targets = manifest.targets;
  if (targets.deadline) deadline = in_unit(*targets.deadline, platform->units.time);
  if (targets.energy) energy_budget = in_unit(*targets.energy, platform->units.energy);
  for (Job& job : jobs) {
    // Hints in seconds mean nothing to a machine that counts ticks, where the same manifest may well be replayed.
    const auto in_time = [&](const std::optional<Placed<Quantity>>& given) -> std::optional<double> {
      if (!given) return std::nullopt;
      return platform->simulated ? convert(given->value, platform->units.time) : in_unit(*given, platform->units.time);
    };
    job.work.estimate = in_time(job.estimate);
    if (job.targets.latency_p95) job.signature = quick_hash("one at a time", job.signature);
    timeouts.push_back(in_time(job.timeout).value_or(0));
  }
  if (!refusals.empty()) return;

  do {
    routing = find_candidates(
        {jobs, platform->backends, platform->references, platform->cores, barred_devices(*platform, targets)});
  } while (platform->metering != nullptr && platform->metering->confirm_for(routing));
  for (int candidate = 0; candidate < std::ssize(routing.candidates); ++candidate)
    route_names.push_back(name_route(*this, candidate));
  for (const auto& [job, reason] : routing.refusals) refusals.push_back({reason, jobs[job].id()});
  if (!refusals.empty()) {
    for (const Notice& notice : platform->notices)
      warnings.push_back(fmt::format("{}: {}; {}", notice.subject, notice.problem, notice.fix));
  }
  energy_obstacle = triroute::energy_obstacle(platform->devices, platform->power, targets);
}

std::int64_t Batch::total_items() const {
  std::int64_t total = 0;
  for (const Job& job : jobs) total += job.work.items;
  return total;
}

}  // namespace triroute
