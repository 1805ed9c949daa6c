#include "report/terminal.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "report/run_tables.hpp"
#include "report/wording.hpp"

namespace triroute {
namespace {

/// With a blank line after it, where there is anything to show.
std::string paragraph(const Table& table) { return table.empty() ? "" : table.text() + '\n'; }

std::string checks_table(std::span<const Check> checks) {
  Table table("lll");
  const std::vector<const Check*> listed = foremost_checks(checks, kMostRows);
  for (const Check* check : listed) {
    if (check->status == Status::skipped && !check->value && !check->limit) continue;
    table.row({std::array{"pass", "FAIL", "-"}[static_cast<int>(check->status)], check->name, check->detail});
  }
  table.out_of(checks.size(), kMostRows, "check");
  return table.text();
}

std::string closing_line(const RunReport& report) {
  const std::string heading =
      fmt::format("{}: {}{}{}", verdict_word(report.verdict), printable(report.plan.name),
                  report.shard ? ", " + report.shard->name() : "", report.plan.simulated ? " (simulated)" : "");
  const std::string joined = progress_text(report, "joined");
  const std::string folder = printable(report.folder);
  if (report.published) return fmt::format("{0}: {1}, in {2}/results; see {2}/report.html\n", heading, joined, folder);
  return fmt::format("{}: {}nothing published; see {}/report.html\n", heading,
                     report.verdict == Verdict::refused ? "" : joined + ", ", folder);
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
  return out + '\n' + table.text() + (decision.hint.empty() ? "" : fmt::format("  {}\n", printable(decision.hint))) +
         '\n';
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
  return paragraph(routes_table(report)) + paragraph(moves_table(report)) + paragraph(left_out_table(report)) +
         paragraph(energy_table(report)) + paragraph(samples_table(report)) + paragraph(shards_table(report)) +
         paragraph(baseline_table(report)) + checks_table(report.checks) + '\n' + closing_line(report);
}

std::string to_text(const PlanReport& report) {
  std::string out;
  for (const Decision& decision : first_few(report.decisions, kMostRows)) out += decision_text(decision, report.units);
  if (report.decisions.size() > kMostRows)
    out +=
        fmt::format("... and {}; the JSON has them all\n\n", counted(report.decisions.size() - kMostRows, "more job"));
  out += paragraph(routes_table(report));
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

std::string complaint(std::string_view heading, std::string_view text) {
  std::string out = fmt::format("triroute: {}: ", heading);
  text = text.substr(0, text.find_last_not_of('\n') + 1);
  for (std::size_t i = 0; i < text.size(); ++i) {
    out += text[i];
    if (text[i] == '\n' && !text.substr(i + 1).starts_with("  ")) out += "  ";
  }
  return out + '\n';
}

std::string complaints(std::span<const std::string> warnings, std::span<const Message> errors, std::string_view heading,
                       std::int64_t more) {
  constexpr std::size_t kMostListed = 10;
  std::string out;
  for (const std::string& warning : first_few(warnings, kMostListed)) out += complaint("warning", warning);
  for (const Message& error : first_few(errors, kMostListed)) out += complaint(heading, error_text(error));
  more += static_cast<std::int64_t>(errors.size() - std::min(errors.size(), kMostListed));
  return more > 0 ? out + fmt::format("triroute: and {} more\n", with_commas(more)) : out;
}

std::string progress_line(std::int64_t done, std::int64_t total, double time, std::string_view unit) {
  constexpr std::int64_t kWidth = 24;
  return fmt::format("[{:<{}}] {} of {}, {}",
                     std::string(std::min(kWidth, done * kWidth / std::max<std::int64_t>(total, 1)), '#'), kWidth,
                     with_commas(done), counted(total, "item"), format_quantity(time, unit));
}

}  // namespace triroute
