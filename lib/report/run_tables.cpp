#include "report/run_tables.hpp"

#include <algorithm>
#include <set>

#include "core/text.hpp"
#include "report/wording.hpp"

namespace triroute {
namespace {

constexpr std::size_t kMostNotes = 12;

Table routes_table(std::span<const RouteRow> all, const Units& units, bool with_energy) {
  const std::vector<RouteRow> routes = merge_slots(all);
  const auto count = [](std::int64_t number) { return number > 0 ? with_commas(number) : ""; };
  Table table("llrrrrrrrl");
  table.heading(
      {"job", "route", "items", "lanes", "start", "finish", "energy", "errors", "taken over", "implementation"});
  for (const RouteRow& route : first_few(routes, kMostRows)) {
    table.row({route.name.job, route.name.label, with_commas(route.items), std::to_string(route.lanes),
               shown(route.start, units.time), route.finish ? shown(route.finish, units.time) : "unknown",
               with_energy ? shown(route.energy, units.energy) : "", count(route.errors), count(route.fallbacks),
               shortened(route.name.implementation, 48)});
  }
  table.out_of(routes.size(), kMostRows, "route");
  return table;
}

std::string remarks_on(const DeviceEnergy& entry, const RunReport& report) {
  std::vector<std::string> remarks;
  if (entry.within) remarks.push_back("counted in " + report.devices[*entry.within].id);
  if (entry.meter) remarks.push_back(fmt::format("{}: {}", entry.meter->name, entry.meter->scope));
  if (entry.uncertainty > 0)
    remarks.push_back(fmt::format("up to {} more", shown(entry.uncertainty, report.plan.units.energy)));
  if (!entry.note.empty()) remarks.push_back(entry.note);
  return join(remarks, "; ");
}

std::string spread_text(const Spread& spread, std::string_view unit) {
  if (spread.runs < 2) return shown(spread.median, unit);
  return fmt::format("{} ({} to {})", shown(spread.median, unit), shown(spread.low, unit), shown(spread.high, unit));
}

}  // namespace

Table routes_table(const PlanReport& plan) { return routes_table(plan.routes, plan.units, /*with_energy=*/true); }

Table routes_table(const RunReport& report) {
  return routes_table(report.routes, report.plan.units, /*with_energy=*/false);
}

Table moves_table(const RunReport& report) {
  Table table("rlrlll");
  table.heading({"moved at", "job", "items", "from", "which", "to"});
  for (const MoveRow& move : first_few(report.moves, kMostNotes)) {
    table.row({shown(move.time, report.plan.units.time), move.from.job, with_commas(move.items), move.from.label,
               move.forced ? "was dropped" : "ran late", move.to.label});
  }
  table.out_of(report.moves.size(), kMostNotes, "move");
  return table;
}

Table left_out_table(const RunReport& report) {
  Table table("ll");
  if (report.routes.empty()) return table;
  table.heading({"accelerator", "why"});
  std::set<std::pair<std::string_view, std::string_view>> took_over;
  for (const MoveRow& move : report.moves) took_over.emplace(move.to.job, move.to.device);
  std::size_t count = 0;
  for (const Decision& decision : report.plan.decisions) {
    for (const auto& [device, reason] : decision.accelerators_left_out) {
      if (!took_over.contains({decision.job, device}) && ++count <= kMostNotes)
        table.row({fmt::format("{} left out of {}", device, decision.job), reason});
    }
  }
  table.out_of(count, kMostNotes, "reason");
  return table;
}

Table energy_table(const RunReport& report) {
  const std::string& unit = report.plan.units.energy;
  Table table("lrlrrl");
  const auto has_news = [](const DeviceEnergy& entry) { return entry.value || !entry.note.empty(); };
  if (std::ranges::none_of(report.energy.devices, has_news)) return table;
  table.heading({"drawn by", "energy", "basis", "an item", "GOP/J", "notes"});
  for (const DeviceEnergy& entry : first_few(report.energy.devices, kMostRows)) {
    table.row({report.devices[entry.device].id + ", in all",
               entry.value || entry.within ? shown(entry.value, unit) : "unknown", std::string(name_of(entry.basis)),
               "", "", remarks_on(entry, report)});
  }
  std::vector<RouteRow> routes = merge_slots(report.routes);
  std::erase_if(routes, [](const RouteRow& route) { return !route.energy; });
  std::ranges::stable_sort(routes, std::greater(), &RouteRow::energy);
  for (const RouteRow& route : first_few(routes, kMostNotes)) {
    table.row({fmt::format("{} on {}", route.name.job, route.name.label), shown(route.energy, unit),
               std::string(name_of(route.energy_basis)), shown(route.energy_per_item, unit),
               route.operations_per_joule > 0 ? fmt::format("{:.3g}", *route.operations_per_joule / 1e9) : "",
               route.energy_basis == EnergyBasis::apportioned ? "a share of the meter's figure" : "above idle"});
  }
  table.out_of(routes.size(), kMostNotes, "route");
  return table;
}

Table samples_table(const RunReport& report) {
  const std::vector<RunSample>& samples = report.gate.samples;
  const Units& units = report.plan.units;
  Table table("lrrr");
  if (report.gate.repeat < 2) return table;
  table.heading({"run", "time", "set-up", "energy"});
  int number = 0;
  for (const RunSample& sample : first_few(samples, kMostRows)) {
    table.row({fmt::format("{} of {}", ++number, report.gate.repeat), shown(sample.time, units.time),
               shown(sample.setup, units.time), shown(sample.energy, units.energy)});
  }
  if (samples.size() > 1) {
    table.row({"median", shown(report.time, units.time), shown(report.setup_time, units.time),
               shown(report.energy.total, units.energy)});
  }
  table.out_of(samples.size(), kMostRows, "run");
  return table;
}

Table shards_table(const RunReport& report) {
  const Units& units = report.plan.units;
  std::vector<ShardRow> shards = report.shards;
  if (shards.size() > kMostNotes) {
    std::ranges::stable_sort(shards, std::greater(),
                             [](const ShardRow& row) { return std::pair(row.verdict != Verdict::pass, row.time); });
  }
  Table table("llrrrl");
  table.heading({"shard", "host", "items", "time", "energy", "verdict"});
  for (const ShardRow& row : first_few(shards, kMostNotes)) {
    table.row({row.index ? std::to_string(*row.index) : "merge", row.host, with_commas(row.items),
               shown(row.time, units.time), shown(row.energy, units.energy), std::string(verdict_word(row.verdict))});
  }
  table.out_of(shards.size(), kMostNotes, "shard");
  return table;
}

Table baseline_table(const RunReport& report) {
  Table table("lllrl");
  if (!report.gate.baseline) return table;
  table.heading({"median", "baseline", "now", "change", "outcome"});
  for (const BaselineFigure& figure : report.gate.baseline->figures) {
    const bool is_time = figure.name == "time";
    const std::string& unit = is_time ? report.plan.units.time : report.plan.units.energy;
    table.row({is_time ? "time without set-up" : figure.name, spread_text(figure.before, unit),
               spread_text(figure.now, unit), fmt::format("{:+.1f}%", figure.change * 100),
               std::array{"within the limit", "over the limit, but within the noise",
                          "regressed"}[static_cast<int>(figure.outcome)]});
  }
  return table;
}

}  // namespace triroute
