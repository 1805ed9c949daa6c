#include "pipeline/explain.hpp"

#include <algorithm>
#include <map>

#include <utility>
#include "core/text.hpp"
#include "pipeline/decisions.hpp"

namespace triroute {
namespace {

PlanReport heading(const Batch& batch) {
  return {.name = batch.manifest.name,
          .simulated = batch.platform->simulated,
          .units = batch.platform->units,
          .objective = batch.manifest.targets.objective,
          .time = {.limit = batch.deadline},
          .energy = {.limit = batch.energy_budget},
          .warnings = batch.warnings};
}

EnergyBasis predicted_basis(const Batch& batch, const Cost& cost) {
  if (batch.platform->simulated) return EnergyBasis::simulated;
  return cost.energy_evidence == Evidence::estimate ? EnergyBasis::modelled : EnergyBasis::apportioned;
}

/// Whether the energy of the plan's routes is known, as far as the total covers them.
bool energies_known(const Batch& batch, const Outlook& outlook) {
  return std::ranges::all_of(outlook.plan.routes, [&](const plan::Route& route) {
    const int candidate = outlook.table.candidate_of(route);
    return outlook.costs[candidate].energy_known() || !energy_counts(batch, candidate);
  });
}

/// A simulated route keeps its slot; a real device's lanes are one route.
std::vector<RouteRow> planned_routes(const Batch& batch, const Outlook& outlook) {
  using RowKey = std::pair<int, int>;
  std::vector<std::pair<RowKey, const plan::Route*>> by_row;
  by_row.reserve(outlook.plan.routes.size());
  for (const plan::Route& route : outlook.plan.routes)
    by_row.emplace_back(RowKey(outlook.table.candidate_of(route), batch.platform->simulated ? route.slot : 0), &route);
  std::ranges::sort(by_row);

  std::vector<RouteRow> rows;
  rows.reserve(by_row.size());
  RowKey current(-1, -1);
  for (const auto& [key, planned] : by_row) {
    const plan::Route& route = *planned;
    const auto [candidate, slot] = key;
    const Cost& cost = outlook.costs[candidate];
    if (std::exchange(current, key) != key) rows.push_back({batch.route_names[candidate], 0, slot, 0, route.start});
    RouteRow& row = rows.back();
    row.items += route.items;
    row.lanes = batch.platform->simulated ? 1 : row.lanes + 1;
    row.start = std::min(row.start, route.start);
    if (!cost.known()) continue;
    row.finish = std::max(row.finish.value_or(0), route.finish);
    row.transfer = row.transfer.value_or(0) + cost.transfer * route.items +
                   (route.pays_setup && batch.platform->simulated ? cost.setup : 0);
    if (!cost.energy_known()) continue;
    row.energy = row.energy.value_or(0) + cost.energy * route.items + (route.pays_setup ? cost.setup_energy : 0);
    row.energy_basis = predicted_basis(batch, cost);
    row.energy_per_item = cost.energy;
  }
  return rows;
}

void add_predictions(PlanReport& report, const Batch& batch, const Outlook& outlook) {
  std::vector<std::optional<double>> used(batch.platform->devices.size());
  std::string_view basis;
  std::size_t modelled = 0;
  for (const plan::Route& route : outlook.plan.routes) {
    const int candidate = outlook.table.candidate_of(route);
    used[batch.routing.candidates[candidate].device] = 0;
    if (const int held = batch.routing.candidates[candidate].holds; held >= 0) used[held] = 0;
    const std::string_view its_basis = basis_of(outlook.costs[candidate].evidence);
    basis = basis.empty() || basis == its_basis ? its_basis : "mixed";
    modelled += outlook.costs[candidate].energy_evidence == Evidence::estimate ? 1 : 0;
  }
  report.energy_basis = account_energy(batch.platform->power, used, 0).basis;
  // Until a meter has seen a route, its power is the stated one, or that of other work on the device.
  if (report.energy_basis == EnergyBasis::measured && modelled > 0)
    report.energy_basis = modelled == outlook.plan.routes.size() ? EnergyBasis::modelled : EnergyBasis::mixed;
  report.time.lower_bound = outlook.plan.time.lower_bound;
  if (report.energy_basis != EnergyBasis::unavailable) report.energy.lower_bound = outlook.plan.energy.lower_bound;
  if (!outlook.costs_known) return;
  report.time_basis = basis;
  report.time.value = outlook.plan.time.value;
  if (report.energy_basis != EnergyBasis::unavailable && energies_known(batch, outlook))
    report.energy.value = outlook.plan.energy.value;
}

void add_nearest_targets(PlanReport& report, const plan::NearestTargets& nearest) {
  const auto& [deadline, budget] = std::pair(report.time.limit, report.energy.limit);
  const bool too_slow = !plan::keeps(nearest.fastest.time, deadline);
  const bool too_costly = !plan::keeps(nearest.cheapest.energy, budget);
  report.binding = too_slow && too_costly ? "both" : too_slow ? "deadline" : too_costly ? "energy" : "together";
  if (deadline && nearest.keeping_energy) report.nearest.push_back({nearest.keeping_energy->time, budget});
  if (budget && nearest.keeping_deadline) report.nearest.push_back({deadline, nearest.keeping_deadline->energy});
  if (!report.nearest.empty()) return;
  report.nearest.push_back({nearest.fastest.time, nearest.fastest.energy});
  if (!plan::keeps(nearest.fastest.energy, nearest.cheapest.energy))
    report.nearest.push_back({nearest.cheapest.time, nearest.cheapest.energy});
}

std::string miss_message(const PlanReport& report, const Outlook& outlook) {
  const Units& units = report.units;
  std::vector<std::string> misses;
  const auto add_miss = [&](std::string_view verb, double value, const Prediction& figure, std::string_view limit,
                            std::string_view unit) {
    if (plan::keeps(value, figure.limit)) return;
    misses.push_back(fmt::format("{} {}{}, {} over the {} of {}", verb, outlook.costs_known ? "" : "at least ",
                                 format_quantity(value, unit), format_quantity(value - *figure.limit, unit), limit,
                                 format_quantity(*figure.limit, unit)));
  };
  add_miss("take", outlook.plan.time.value, report.time, "deadline", units.time);
  add_miss("use", outlook.plan.energy.value, report.energy, "energy budget", units.energy);

  std::vector<std::string> options;
  for (const Suggestion& targets : report.nearest) {
    std::vector<std::string> flags;
    if (targets.deadline != report.time.limit)
      flags.push_back(fmt::format("--deadline '{}'", format_limit(*targets.deadline, units.time)));
    if (targets.energy != report.energy.limit)
      flags.push_back(fmt::format("--energy '{}'", format_limit(*targets.energy, units.energy)));
    options.push_back(join(flags, " "));
  }
  const std::string_view binds = report.binding == "both"       ? "Neither target can be kept"
                                 : report.binding == "together" ? "Either target can be kept, but not both"
                                 : report.binding == "energy"   ? "The energy budget binds"
                                                                : "The deadline binds";
  return fmt::format("{}: the nearest is predicted to {}.\n  {}. The nearest targets that fit: {}",
                     report.verdict == PlanVerdict::infeasible
                         ? "no plan fits"
                         : "no plan that fits was found (--effort best looks further)",
                     join(misses, ", and to "), binds, join(options, ", or "));
}

}  // namespace

std::optional<Roofline> roofline_for(const Batch& batch, const Candidate& candidate, Platform::Measure measure) {
  if (auto own = batch.platform->roofline(*candidate.backend, measure)) return own;
  for (Backend* backend : batch.platform->backends) {
    if (backend == candidate.backend || backend->describe().device.id != batch.routing.devices[candidate.device].id)
      continue;
    if (auto other = batch.platform->roofline(*backend, measure)) return other;
  }
  return std::nullopt;
}

PlanReport explain_refusal(const Batch& batch) {
  PlanReport report = heading(batch);
  report.errors = batch.refusals;
  if (batch.refusals.empty()) {
    report.verdict = PlanVerdict::unknown;
    report.errors.push_back({batch.energy_obstacle});
  }
  report.decisions = decide_without_a_plan(batch);
  return report;
}

PlanReport explain(const Batch& batch, const Outlook& outlook, Platform::Measure measure) {
  PlanReport report = heading(batch);
  report.planning_time = outlook.planning_time;
  report.routes = planned_routes(batch, outlook);
  add_predictions(report, batch, outlook);
  report.decisions = decisions_of(batch, outlook, report, measure);

  if (outlook.plan.fit != plan::Fit::fits) {
    report.verdict = outlook.plan.fit == plan::Fit::infeasible ? PlanVerdict::infeasible : PlanVerdict::not_found;
    return report;
  }
  const bool rests_on_unknown =
      !outlook.costs_known && (batch.deadline || batch.energy_budget || batch.platform->simulated);
  report.verdict = rests_on_unknown ? PlanVerdict::unknown : PlanVerdict::fits;
  if (!rests_on_unknown && batch.energy_budget && !report.energy.value) {
    report.verdict = PlanVerdict::unknown;
    report.errors.push_back(
        {"the energy is not known until a meter has seen the work for long enough: run it once, or state \"power\""});
  }
  for (const Decision& decision : report.decisions) {
    if (!decision.hint.empty() && rests_on_unknown)
      report.errors.push_back({fmt::format("job \"{}\": {}", decision.job, decision.hint), decision.job});
  }
  return report;
}

PlanReport with_advice(PlanReport report, const Outlook& outlook, plan::Effort effort) {
  if (outlook.plan.fit == plan::Fit::fits) return report;
  add_nearest_targets(report, plan::nearest_targets(outlook.table.problem, effort));
  report.errors.push_back({miss_message(report, outlook)});
  return report;
}

std::vector<FrontierPoint> trade_off(const Batch& batch, const Outlook& outlook, plan::Effort effort) {
  constexpr int kPoints = 12;
  std::vector<FrontierPoint> points;
  for (const plan::Plan& each : plan::frontier(outlook.table.problem, effort, kPoints)) {
    std::map<int, std::int64_t> items;
    for (const plan::Route& route : each.routes)
      items[batch.routing.candidates[outlook.table.candidate_of(route)].device] += route.items;
    FrontierPoint& point = points.emplace_back(FrontierPoint{{each.time.value, each.energy.value}});
    for (const auto& [device, count] : items)
      point.items_by_device.emplace_back(batch.routing.devices[device].id, count);
  }
  return points;
}

}  // namespace triroute
