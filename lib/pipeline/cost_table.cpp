#include "pipeline/cost_table.hpp"

#include <algorithm>

#include "energy/metering.hpp"

namespace triroute {
namespace {

constexpr double kNextToNothing = 1e-12;

std::vector<plan::Edge> edges_of(const Batch& batch, const Job& job) {
  std::vector<plan::Edge> edges;
  const auto add = [&](int from, bool streamed) {
    edges.push_back({from, batch.platform->transfer(batch.jobs[from], job), streamed});
  };
  for (const int from : job.after) add(from, false);
  for (const Operand& operand : job.operands) {
    if (operand.producer() >= 0) add(operand.producer(), batch.jobs[operand.producer()].work.items > 1);
  }
  const auto identity = [](const plan::Edge& edge) { return std::pair(edge.from, edge.streamed); };
  std::ranges::sort(edges, {}, identity);
  edges.erase(std::ranges::unique(edges, {}, identity).begin(), edges.end());
  return edges;
}

/// On a virtual clock, chunks are small enough to pipeline and to move, and few enough to stay quick.
std::int64_t simulated_grain(const Work& work, bool streams) {
  constexpr double kMostBytes = 1 << 24;
  constexpr double kLeastItemBytes = 256;
  const double fitting = kMostBytes / std::max(kLeastItemBytes, work.input_bytes() + work.result_bytes());
  return std::clamp<std::int64_t>(fitting, 1, divide_up(work.items, streams ? 4096 : 256));
}

/// As many lanes as have an item to run, and room for it in memory.
int most_lanes(const Batch& batch, const Job& job) {
  double lanes =
      static_cast<double>(batch.platform->memory) / std::max(1.0, job.work.input_bytes() + job.work.result_bytes());
  if (batch.platform->simulated) lanes = INT32_MAX;
  if (const CommandWork* command = job.command()) {
    if (command->parallel > 0) lanes = std::min<double>(lanes, command->parallel);
    if (command->batch > 1) lanes = std::min<double>(lanes, divide_up(job.work.items, command->batch));
  }
  return lanes >= static_cast<double>(job.work.items) ? 0 : std::max(1, static_cast<int>(lanes));
}

bool same_numbers(const Cost& a, const Cost& b) {
  return a.setup == b.setup && a.time == b.time && a.setup_energy == b.setup_energy && a.energy == b.energy;
}

/// An accelerator whose energy is not known wins no work that could go elsewhere: 1 where its meter has yet to tell,
/// and 2 where it never will.
int doubt_about(const Batch& batch, int candidate, std::span<const Cost> costs) {
  const int device = accelerator_of(batch.routing.candidates[candidate]);
  if (device == 0 || !looks_free(batch, candidate, costs[candidate])) return 0;
  const Platform& platform = *batch.platform;
  return platform.metering->shuns(device) || platform.power[device].basis == EnergyBasis::unavailable ? 2 : 1;
}

std::vector<int> usable_candidates(const Batch& batch, int job, std::span<const Cost> costs,
                                   const std::vector<bool>& dropped) {
  const std::vector<Candidate>& all = batch.routing.candidates;
  std::vector<int> usable = batch.routing.jobs[job].candidates;
  const auto out = [&](int candidate) { return !all[candidate].allowed || dropped[candidate]; };
  // Once every allowed route has failed, the items are with a fallback, and the plan has to follow them there.
  if (std::ranges::all_of(usable, out)) {
    if (std::ranges::any_of(usable, [&](int candidate) { return !dropped[candidate]; }))
      std::erase_if(usable, [&](int candidate) { return dropped[candidate]; });
  } else {
    std::erase_if(usable, out);
  }
  int least_doubt = INT32_MAX;
  for (const int candidate : usable) least_doubt = std::min(least_doubt, doubt_about(batch, candidate, costs));
  std::erase_if(usable, [&](int candidate) { return doubt_about(batch, candidate, costs) > least_doubt; });
  const int first = usable.front();
  const bool any_known = std::ranges::any_of(usable, [&](int candidate) { return costs[candidate].known(); });
  std::erase_if(usable, [&](int candidate) {
    return any_known ? !costs[candidate].known() : all[candidate].backend != all[first].backend;
  });
  // Narrowing that gains nothing only loses accuracy.
  usable.erase(std::ranges::unique(usable,
                                   [&](int wide, int narrow) {
                                     return all[wide].backend == all[narrow].backend &&
                                            all[wide].holds == all[narrow].holds &&
                                            same_numbers(costs[wide], costs[narrow]);
                                   })
                   .begin(),
               usable.end());
  return usable;
}

plan::Option option_for(const exec::Layout::Candidate& candidate, const Cost& cost,
                        std::span<const DevicePower> power) {
  const int companion = companion_of(candidate);
  const double counted = (power[candidate.device].counted ? 1 - cost.companion_share : 0) +
                         (companion >= 0 && power[companion].counted ? cost.companion_share : 0);
  return {.device = candidate.device,
          .setup = cost.setup,
          .time = cost.known() ? cost.time : kNextToNothing,
          .setup_energy = cost.setup_energy * counted,
          .energy = cost.energy * counted,
          .width = candidate.width,
          .max_lanes = candidate.max_lanes,
          .holds = candidate.holds};
}

}  // namespace

bool energy_counts(const Batch& batch, int candidate) {
  const std::vector<DevicePower>& power = batch.platform->power;
  return power.front().counted || power[accelerator_of(batch.routing.candidates[candidate])].counted;
}

bool looks_free(const Batch& batch, int candidate, const Cost& cost) {
  const Metering* metering = batch.platform->metering;
  return metering != nullptr && metering->at_stake() && !cost.energy_known() && energy_counts(batch, candidate);
}

exec::Layout lay_out(const Batch& batch) {
  constexpr double kStreamBytesPerCore = 1 << 20;
  const Platform& platform = *batch.platform;
  exec::Layout layout{.max_failed = batch.manifest.targets.max_failed,
                      .stream_bytes = kStreamBytesPerCore * platform.cores};
  if (batch.deadline && !platform.simulated) layout.time_limit = std::max(10 * *batch.deadline, 60.0);
  for (std::size_t device = 0; device < platform.devices.size(); ++device) {
    const DevicePower& power = platform.power[device];
    layout.devices.push_back(
        {platform.devices[device].slots, !platform.simulated, power.counted ? power.idle : 0, power.always_on});
  }

  layout.jobs.reserve(batch.jobs.size());
  layout.candidates.reserve(batch.routing.candidates.size());
  std::vector<bool> streams(batch.jobs.size());
  for (const Job& job : batch.jobs) {
    layout.jobs.push_back({.items = job.work.items,
                           .command = job.command() != nullptr,
                           .max_lanes = most_lanes(batch, job),
                           .needs = edges_of(batch, job),
                           .has_timeout = batch.timeouts[layout.jobs.size()] > 0});
    for (const plan::Edge& edge : layout.jobs.back().needs) {
      if (edge.streamed) streams[edge.from] = streams[layout.jobs.size() - 1] = true;
    }
  }
  for (std::size_t index = 0; index < batch.jobs.size(); ++index) {
    const Job& job = batch.jobs[index];
    layout.jobs[index].grain = job.command() != nullptr
                                   ? std::clamp<std::int64_t>(job.command()->batch, 1, job.work.items)
                               : platform.simulated ? simulated_grain(job.work, streams[index])
                                                    : 1;
  }

  for (const Candidate& candidate : batch.routing.candidates) {
    const bool fed = !platform.simulated && platform.devices[candidate.device].device_class != DeviceClass::cpu;
    layout.candidates.push_back(
        {.job = candidate.job,
         .device = candidate.device,
         .width = std::min(candidate.support.cores_per_lane, platform.devices[candidate.device].slots),
         .max_lanes = candidate.support.max_lanes,
         .holds = candidate.holds,
         .feeder = fed ? 0 : -1,
         .batch = candidate.support.batch,
         .allowed = candidate.allowed,
         .fallback = candidate.fallback,
         .on_probation = batch.jobs[candidate.job].auto_precision &&
                         candidate.precision > batch.jobs[candidate.job].work.precision && candidate.verified});
  }
  return layout;
}

CostTable tabulate(const Batch& batch, const exec::Layout& layout, std::span<const Cost> costs,
                   const std::vector<bool>& dropped, double start) {
  const Platform& platform = *batch.platform;
  CostTable table{{.start = start,
                   .join = platform.join(batch.jobs),
                   .deadline = batch.deadline,
                   .energy_budget = batch.energy_budget,
                   .objective = batch.manifest.targets.objective}};
  plan::Problem& problem = table.problem;
  // One core is busy while the run starts and while it joins.
  if (platform.power.front().counted)
    problem.fixed_energy = (problem.start + problem.join) * platform.power.front().per_slot;
  // Meters may have changed the power since the layout was made.
  for (std::size_t device = 0; device < layout.devices.size(); ++device) {
    const DevicePower& power = platform.power[device];
    problem.devices.push_back({layout.devices[device].slots, power.counted ? power.idle : 0, power.always_on});
  }
  problem.jobs.reserve(layout.jobs.size());
  table.candidates.reserve(layout.jobs.size());
  for (int index = 0; index < std::ssize(layout.jobs); ++index) {
    const exec::Layout::Job& shape = layout.jobs[index];
    plan::Job& job = problem.jobs.emplace_back(
        plan::Job{.items = shape.items, .grain = shape.grain, .max_lanes = shape.max_lanes, .needs = shape.needs});
    // Waiting for all of a job covers waiting for its stream, and comes first among the sorted edges.
    job.needs.erase(std::ranges::unique(job.needs, {}, &plan::Edge::from).begin(), job.needs.end());
    for (const int candidate : table.candidates.emplace_back(usable_candidates(batch, index, costs, dropped))) {
      job.options.push_back(option_for(layout.candidates[candidate], costs[candidate], platform.power));
    }
    // Where there is a choice that energy cannot decide yet, time has to.
    const auto in_doubt = [&](int candidate) { return looks_free(batch, candidate, costs[candidate]); };
    if (job.options.size() > 1 && std::ranges::any_of(table.candidates.back(), in_doubt)) {
      problem.energy_budget.reset();
      problem.objective = Objective::time;
    }
  }
  return table;
}

}  // namespace triroute
