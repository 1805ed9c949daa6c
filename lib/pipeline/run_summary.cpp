#include "pipeline/run_summary.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "pipeline/explain.hpp"

namespace triroute {
namespace {

RouteRow row_for(const Batch& batch, const exec::Layout& layout, const exec::RouteRecord& route) {
  const Candidate& candidate = batch.routing.candidates[route.candidate];
  const Work& work = batch.jobs[candidate.job].work;
  RouteRow row{.name = batch.route_names[route.candidate],
               .items = route.items,
               .slot = route.slot,
               .lanes = route.lanes,
               .start = route.start,
               .finish = route.finish,
               .transfer = route.transfer,
               .verified = route.tally.verified,
               .divergent = route.tally.divergent,
               .fallbacks = route.fallbacks,
               .errors = route.tally.failed + route.tally.wrong};
  if (energy_known(batch, candidate)) row.energy = route.energy;
  if (!work.demand || route.busy <= 0) return row;

  const auto items = static_cast<double>(route.tally.completed);
  const auto joules = convert({row.energy.value_or(0), batch.platform->units.energy}, "J");
  if (joules > 0) row.operations_per_joule = work.demand->operations * items / *joules;
  const auto roofline = roofline_for(batch, candidate, Platform::Measure::never);
  const auto times = roofline ? roofline_times(*roofline, work, candidate.precision) : std::nullopt;
  const double share_of_device =
      static_cast<double>(layout.candidates[route.candidate].width) / layout.devices[candidate.device].slots;
  const auto seconds = convert({route.busy * share_of_device, batch.platform->units.time}, "s");
  if (!seconds) return row;
  if (times) row.roofline_share = std::max(times->compute, times->memory) * items / *seconds;
  // Narrower values take less room.
  const double bytes = work.demand->memory_bytes * element_size(candidate.precision) / element_size(work.precision);
  if (work.demand->operations <= 0 || bytes <= 0) return row;
  row.roofline = {.intensity = work.demand->operations / bytes, .rate = work.demand->operations * items / *seconds};
  if (!times) return row;
  row.roofline->peak = roofline->peak.at(candidate.precision);
  row.roofline->bandwidth = roofline->bandwidth;
  return row;
}

}  // namespace

void list_problems(RunReport& report, const Batch& batch, const Findings& findings) {
  const exec::RunRecord& record = findings.record;
  if (record.stop_cause) report.errors.push_back({*record.stop_cause});
  constexpr std::size_t kChangesListed = 1000;
  for (const std::string& path :
       std::span(findings.sources_changed).first(std::min(findings.sources_changed.size(), kChangesListed))) {
    report.errors.push_back({fmt::format("the source {} changed during the run", path)});
  }

  std::vector<exec::Problem> problems = record.problems;
  std::ranges::stable_sort(problems, {},
                           [](const exec::Problem& problem) { return std::pair(problem.job, problem.index); });
  for (exec::Problem& problem : problems) {
    const Job& job = batch.jobs[problem.job];
    Message message{.text = std::move(problem.message), .job = job.id()};
    if (problem.candidate >= 0) message.device = batch.route_names[problem.candidate].device;
    if (problem.kind == exec::Problem::Kind::dropped) {
      if (!record.stop_cause)
        report.warnings.push_back(
            fmt::format("job \"{}\" left {}: {}", job.id(), batch.route_names[problem.candidate].label, message.text));
      continue;
    }
    if (problem.index >= 0) {
      message.index = problem.index;
      message.item = job.naming->name(problem.index);
    } else {
      message.text = fmt::format("job \"{}\": {}", job.id(), message.text);
    }
    report.errors.push_back(std::move(message));
  }
  report.errors_left_out = record.problems_left_out;
  if (!findings.complete() && report.errors.empty())
    report.errors.push_back({"some items were never run; this is a fault in triroute"});
}

void summarise(RunReport& report, const Batch& batch, const Steering& steering, const exec::RunRecord& record) {
  const Platform& platform = *batch.platform;
  const exec::Layout& layout = steering.layout();
  report.tally = record.total;
  report.setup_time = record.first_item_time;

  std::vector<std::optional<double>> above_idle(platform.devices.size());
  const auto charge = [&](int device, double energy) { above_idle[device] = above_idle[device].value_or(0) + energy; };
  for (const auto& [key, route] : record.routes) {
    report.routes.push_back(row_for(batch, layout, route));
    const exec::Layout::Candidate& candidate = layout.candidates[route.candidate];
    const double share = steering.outlook().costs[route.candidate].companion_share;
    charge(candidate.device, route.energy * (1 - share));
    if (companion_of(candidate) >= 0) charge(companion_of(candidate), route.energy * share);
  }
  // One core is busy while the run starts and while it joins.
  if (platform.power.front().per_slot > 0)
    charge(0, (steering.start() + *report.time - record.end) * platform.power.front().per_slot);
  report.energy = account_energy(platform.power, above_idle, *report.time);

  for (const exec::Move& move : record.moves)
    report.moves.push_back(
        {move.time, batch.route_names[move.from], batch.route_names[move.to], move.items, move.forced});
}

}  // namespace triroute
