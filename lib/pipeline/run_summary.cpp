#include "pipeline/run_summary.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "pipeline/energy_summary.hpp"
#include "pipeline/explain.hpp"

namespace triroute {
namespace {

RouteRow row_for(const Batch& batch, const exec::Layout& layout, const exec::RouteRecord& route,
                 const RouteEnergy& energy, std::int64_t completed) {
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
  row.energy_basis = energy.basis;
  if (energy.basis != EnergyBasis::unavailable) {
    // Only a simulated route has a row for each slot.
    row.energy = batch.platform->simulated ? route.energy : energy.total;
    if (energy.resolved && completed > 0) row.energy_per_item = energy.working / static_cast<double>(completed);
  }
  if (!work.demand || route.busy <= 0) return row;

  const auto items = static_cast<double>(route.tally.completed);
  const auto joules = convert({row.energy_per_item.value_or(0), batch.platform->units.energy}, "J");
  if (joules > 0 && work.demand->operations >= 0) row.operations_per_joule = work.demand->operations / *joules;
  const auto roofline = roofline_for(batch, candidate, Platform::Measure::never);
  const auto times = roofline ? roofline_times(*roofline, work, candidate.precision) : std::nullopt;
  const double share_of_device =
      static_cast<double>(layout.candidates[route.candidate].width) / layout.devices[candidate.device].slots;
  const auto seconds = convert({route.busy * share_of_device, batch.platform->units.time}, "s");
  if (!seconds) return row;
  if (times) row.roofline_share = std::max(times->compute, times->memory) * items / *seconds;
  // Narrower values take less room.
  const double bytes = work.demand->memory_bytes * element_size(candidate.precision) / element_size(work.precision);
  const bool stated = work.demand->operations > 0 && bytes > 0;  // NaN where a kernel job does not state them
  if (!stated) return row;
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
      message.index = job.whole_index(problem.index);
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
  const exec::Layout& layout = steering.layout();
  report.tally = record.total;
  report.setup_time = record.first_item_time;
  if (!batch.platform->simulated)
    report.serial_time = steering.start() + record.serial_time + *report.time - record.end;

  const Reckoning reckoning =
      batch.platform->energy(batch.routing, record, steering.outlook().costs, *report.time, /*ended=*/true);
  std::vector<std::int64_t> completed(batch.routing.candidates.size());
  for (const auto& [key, route] : record.routes) completed[route.candidate] += route.tally.completed;
  for (const auto& [key, route] : record.routes)
    report.routes.push_back(
        row_for(batch, layout, route, reckoning.routes[route.candidate], completed[route.candidate]));
  report.energy = judged_energy(batch, reckoning, completed);

  for (const exec::Move& move : record.moves) {
    // The slots of one route share its items out among themselves, as a real device's do unseen.
    if (move.from == move.to) continue;
    report.moves.push_back(
        {move.time, batch.route_names[move.from], batch.route_names[move.to], move.items, move.forced});
  }
}

}  // namespace triroute
