#include "report/terminal.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/text.hpp"
#include "report/table.hpp"

namespace triroute {
namespace {

/// Longer lists are for the JSON.
constexpr std::size_t kMostRows = 40;

std::string shown(std::optional<double> value, std::string_view unit) {
  return value ? format_quantity(*value, unit) : "";
}

std::string and_more(std::size_t count, std::size_t listed, std::string_view what) {
  return count > listed ? fmt::format("  ... and {} more {}; --json has them all\n", with_commas(count - listed), what)
                        : "";
}

/// One row for each job and route, however many slots it ran on.
std::vector<RouteRow> merge_slots(std::span<const RouteRow> routes) {
  std::vector<RouteRow> merged;
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> positions;
  for (const RouteRow& route : routes) {
    const auto [position, is_new] = positions.try_emplace({route.name.job, route.name.label}, merged.size());
    if (is_new) {
      merged.push_back(route);
      continue;
    }
    RouteRow& row = merged[position->second];
    row.items += route.items;
    row.lanes += route.lanes;
    row.errors += route.errors;
    row.fallbacks += route.fallbacks;
    row.start = std::min(row.start, route.start);
    row.finish = std::max(row.finish, route.finish);
    if (row.energy && route.energy) *row.energy += *route.energy;
  }
  return merged;
}

std::string routes_table(std::span<const RouteRow> all, const Units& units) {
  if (all.empty()) return {};
  const std::vector<RouteRow> routes = merge_slots(all);
  const auto count = [](std::int64_t number) { return number > 0 ? with_commas(number) : ""; };
  Table table("llrrrrrrrl");
  table.heading(
      {"job", "route", "items", "lanes", "start", "finish", "energy", "errors", "taken over", "implementation"});
  for (const RouteRow& route : std::span(routes).first(std::min(routes.size(), kMostRows))) {
    table.row({route.name.job, route.name.label, with_commas(route.items), std::to_string(route.lanes),
               shown(route.start, units.time), route.finish ? shown(route.finish, units.time) : "unknown",
               shown(route.energy, units.energy), count(route.errors), count(route.fallbacks),
               route.name.implementation.substr(0, 48)});
  }
  return table.text() + and_more(routes.size(), kMostRows, "routes") + '\n';
}

std::string left_out_table(const RunReport& report) {
  constexpr std::size_t kMostListed = 12;
  Table table("ll");
  std::size_t count = 0;
  for (const Decision& decision : report.plan.decisions) {
    for (const auto& [device, reason] : decision.accelerators_left_out) {
      const auto took_over = [&, id = device](const MoveRow& move) {
        return move.to.job == decision.job && move.to.device == id;
      };
      if (std::ranges::none_of(report.moves, took_over) && ++count <= kMostListed)
        table.row({fmt::format("{} left out of {}:", device, decision.job), reason});
    }
  }
  return count == 0 ? "" : table.text() + and_more(count, kMostListed, "such") + '\n';
}

std::string checks_table(std::span<const Check> checks) {
  Table table("lll");
  for (const Check& check : checks) {
    if (check.status == Status::skipped && !check.value && !check.limit) continue;
    table.row({std::array{"pass", "FAIL", "-"}[static_cast<int>(check.status)], check.name, check.detail});
  }
  return table.text();
}

std::string closing_line(const RunReport& report) {
  const std::string heading = fmt::format(
      "{}: {}{}", std::array{"PASS", "FAIL", "INVALID", "REFUSED", "ERROR"}[static_cast<int>(report.verdict)],
      printable(report.plan.name), report.plan.simulated ? " (simulated)" : "");
  const std::string joined =
      fmt::format("{} of {} joined", with_commas(report.tally.completed), counted(report.total_items, "item"));
  if (report.published) return fmt::format("{}: {}, in {}/results\n", heading, joined, report.folder);
  return fmt::format("{}: {}nothing published; see {}/report.json\n", heading,
                     report.verdict == Verdict::refused ? "" : joined + ", ", report.folder);
}

std::string cost_text(const Consideration& way, const Units& units) {
  const Cost& cost = way.cost;
  if (!cost.known()) return {};
  std::string text = fmt::format("{} an item, set-up {} ({}", format_quantity(cost.time, units.time),
                                 format_quantity(cost.setup, units.time), basis_of(cost.evidence));
  if (cost.samples > 0) text += fmt::format(", {}, spread {:.0f}%", counted(cost.samples, "sample"), cost.spread * 100);
  return text + (way.bound ? fmt::format("), bound by {}", name_of(*way.bound)) : ")");
}

std::string decision_text(const Decision& decision, const Units& units) {
  std::string out =
      fmt::format("{}: {}, {}", printable(decision.job), name_of(decision.kind), counted(decision.items, "item"));
  if (decision.inputs && decision.inputs->size() == 1) out += " of " + to_string(decision.inputs->front());
  Table table("lll");
  for (const Consideration& way : decision.considered) {
    if (way.obvious) continue;
    table.row({way.items > 0 ? "+" : "-", way.name.label, way.reason});
    if (way.cost.known()) table.row({"", "", cost_text(way, units)});
  }
  return out + '\n' + table.text() + (decision.hint.empty() ? "" : fmt::format("  {}\n", decision.hint)) + '\n';
}

std::string prediction_text(const Prediction& figure, std::string_view unit, std::string_view basis) {
  std::string text = figure.value ? fmt::format("{} ({})", format_quantity(*figure.value, unit), basis) : "unknown";
  if (figure.limit) text += ", limit " + format_quantity(*figure.limit, unit);
  if (!figure.value || !figure.lower_bound) return text;
  if (plan::keeps(*figure.value, figure.lower_bound)) return text + "; no plan does better";
  return fmt::format("{}; no plan does better than {}", text, format_quantity(*figure.lower_bound, unit));
}

std::string frontier_plot(std::span<const FrontierPoint> points, const Units& units) {
  constexpr int kWidth = 56;
  constexpr int kHeight = 12;
  const plan::Point fastest = points.front().point;
  const plan::Point cheapest = points.back().point;
  std::vector<std::string> rows(kHeight, std::string(kWidth, ' '));
  for (std::size_t i = points.size(); i-- > 0;) {
    const plan::Point& point = points[i].point;
    rows[std::lround((fastest.energy - point.energy) / (fastest.energy - cheapest.energy) * (kHeight - 1))]
        [std::lround((point.time - fastest.time) / (cheapest.time - fastest.time) * (kWidth - 1))] =
            static_cast<char>('a' + i);
  }
  Table table("rl");
  for (int row = 0; row < kHeight; ++row) {
    table.row({row == 0             ? shown(fastest.energy, units.energy)
               : row == kHeight - 1 ? shown(cheapest.energy, units.energy)
                                    : "",
               "|" + rows[row]});
  }
  table.row({"", "+" + std::string(kWidth, '-')});
  table.row({"", fmt::format(" {:<{}}{:>{}}", shown(fastest.time, units.time), kWidth / 2,
                             shown(cheapest.time, units.time), kWidth / 2)});
  return table.text() + '\n';
}

std::string frontier_text(const PlanReport& report) {
  const std::vector<FrontierPoint>& points = *report.frontier;
  if (points.empty()) return {};
  Table table("lrrll");
  table.heading({"", "time", "energy", "targets", "items"});
  for (std::size_t i = 0; i < points.size(); ++i) {
    std::vector<std::string> shares;
    for (const auto& [device, items] : points[i].items_by_device)
      shares.push_back(fmt::format("{} {}", device, with_commas(items)));
    const plan::Point& point = points[i].point;
    const bool fits = plan::keeps(point.time, report.time.limit) && plan::keeps(point.energy, report.energy.limit);
    table.row({std::string(1, static_cast<char>('a' + i)), shown(point.time, report.units.time),
               shown(point.energy, report.units.energy),
               !report.time.limit && !report.energy.limit ? ""
               : fits                                     ? "kept"
                                                          : "missed",
               join(shares)});
  }
  const bool has_extent =
      points.front().point.energy > points.back().point.energy && points.front().point.time < points.back().point.time;
  return "Time against energy\n" + table.text() +
         (has_extent ? '\n' + frontier_plot(points, report.units)
                     : "  One plan is both the fastest and the cheapest.\n\n");
}

}  // namespace

std::string to_text(const RunReport& report) {
  std::string moves;
  for (const MoveRow& move : std::span(report.moves).first(std::min<std::size_t>(report.moves.size(), 8))) {
    moves +=
        fmt::format("  at {}, {} of {} moved from {}, which {}, to {}\n",
                    format_quantity(move.time, report.plan.units.time), counted(move.items, "item"),
                    printable(move.from.job), move.from.label, move.forced ? "was dropped" : "ran late", move.to.label);
  }
  if (!moves.empty()) moves += and_more(report.moves.size(), 8, "moves") + '\n';
  return routes_table(report.routes, report.plan.units) + moves +
         (report.routes.empty() ? "" : left_out_table(report)) + checks_table(report.checks) + '\n' +
         closing_line(report);
}

std::string to_text(const PlanReport& report) {
  std::string out;
  for (const Decision& decision : std::span(report.decisions).first(std::min(report.decisions.size(), kMostRows)))
    out += decision_text(decision, report.units);
  out += and_more(report.decisions.size(), kMostRows, "jobs") + routes_table(report.routes, report.units);
  if (report.frontier) out += frontier_text(report);
  if (!report.routes.empty()) {
    Table table("ll");
    table.row({"time", prediction_text(report.time, report.units.time, report.time_basis)});
    table.row({"energy", prediction_text(report.energy, report.units.energy, name_of(report.energy_basis))});
    out += table.text() + '\n';
  }
  const char* verdict =
      std::array{"FITS", "INFEASIBLE", "NO PLAN FOUND", "UNSUPPORTED", "UNKNOWN"}[static_cast<int>(report.verdict)];
  return out + fmt::format("{}: {}{}\n", verdict, printable(report.name), report.simulated ? " (simulated)" : "");
}

std::string complaints(std::span<const std::string> warnings, std::span<const Message> errors, std::string_view heading,
                       std::int64_t more) {
  constexpr std::size_t kMostListed = 10;
  std::string out;
  for (const std::string& warning : warnings.first(std::min(warnings.size(), kMostListed)))
    out += fmt::format("triroute: warning: {}\n", warning);
  for (const Message& error : errors.first(std::min(errors.size(), kMostListed))) {
    const std::string subject =
        error.item ? fmt::format("job \"{}\", item {}: ", printable(error.job), printable(*error.item)) : "";
    out += fmt::format("triroute: {}: {}{}\n", heading, subject, error.text);
  }
  more += static_cast<std::int64_t>(errors.size() - std::min(errors.size(), kMostListed));
  return more > 0 ? out + fmt::format("triroute: and {} more\n", with_commas(more)) : out;
}

std::string progress_line(std::int64_t done, std::int64_t total, double time, std::string_view unit) {
  constexpr std::int64_t kWidth = 24;
  return fmt::format("[{:<{}}] {} of {}, {}", std::string(std::min(kWidth, done * kWidth / total), '#'), kWidth,
                     with_commas(done), counted(total, "item"), format_quantity(time, unit));
}

}  // namespace triroute
