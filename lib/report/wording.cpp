#include "report/wording.hpp"

#include <algorithm>
#include <map>

#include "core/text.hpp"

namespace triroute {
namespace {

std::string_view failure_of(const Check& check) {
  static const std::map<std::string_view, std::string_view> kFailures{
      {"deadline", "the deadline was missed"}, {"energy", "the energy budget was not kept"},
      {"correct", "a result was wrong"},       {"sources_unchanged", "a source changed during the run"},
      {"accuracy", "accuracy was too low"},    {"regression", "it did worse than the baseline"},
      {"shards", "a shard published nothing"}};
  const auto known = kFailures.find(check.name);
  return known != kFailures.end() ? known->second : "a job missed its own target";
}

std::string cause_of_failure(const RunReport& report) {
  std::vector<std::string> causes;
  for (const Check& check : report.checks) {
    if (check.status == Status::fail && std::ranges::count(causes, failure_of(check)) == 0)
      causes.emplace_back(failure_of(check));
  }
  return causes.empty() ? "it was stopped early, at its first miss" : join(causes, ", and ");
}

bool lacks_shards(const RunReport& report) {
  return std::ranges::any_of(report.checks,
                             [](const Check& check) { return check.name == "shards" && check.status == Status::fail; });
}

std::string_view cause_of_refusal(const RunReport& report) {
  if (lacks_shards(report)) return "the shards do not make up one whole run";
  if (report.gate.baseline && !report.gate.baseline->mismatches.empty())
    return "the baseline cannot be compared with this run";
  switch (report.plan.verdict) {
    case PlanVerdict::infeasible:
      return "no plan can keep the targets";
    case PlanVerdict::not_found:
      return "no plan that keeps the targets was found";
    case PlanVerdict::unsupported:
      return "some work cannot run as the manifest asks";
    default:
      return "a target cannot be checked";
  }
}

std::string cause_of(const RunReport& report) {
  if (report.verdict == Verdict::pass) {
    return std::ranges::any_of(report.checks, &Check::within_noise) ? "no check failed, though one is within the noise"
                                                                    : "no check failed";
  }
  if (report.verdict == Verdict::fail) return cause_of_failure(report);
  if (report.verdict == Verdict::refused) return std::string(cause_of_refusal(report));
  if (report.signal != 0) return fmt::format("the run was stopped by signal {}", report.signal);
  if (lacks_shards(report)) return "not every shard finished";
  return report.tally.failed > 0 ? counted(report.tally.failed, "item") + " failed" : "the run could not finish";
}

}  // namespace

std::string_view verdict_word(Verdict verdict) {
  return keywords("PASS", "FAIL", "INVALID", "REFUSED", "ERROR")[static_cast<int>(verdict)];
}

std::string headline(const RunReport& report) {
  std::string text = cause_of(report) + ". ";
  text.front() = static_cast<char>(std::toupper(text.front()));
  if (report.verdict == Verdict::refused && report.shards.empty())
    return text + "No command ran, and nothing was published.";
  if (!report.published) return text + "This run published nothing, so any previous results stay.";
  const std::int64_t left_out = report.total_items - report.tally.completed;
  return fmt::format("{}The results were published{}{}.", text, report.verdict == Verdict::pass ? "" : " all the same",
                     left_out > 0 ? fmt::format(", without {} that failed", counted(left_out, "item")) : "");
}

std::string progress_text(const RunReport& report, std::string_view verb) {
  const exec::Tally& tally = report.tally;
  std::string text =
      fmt::format("{} of {} {}", with_commas(tally.completed), counted(report.total_items, "item"), verb);
  if (report.attempts == 1 && tally.reused == 0) return text;
  return fmt::format("{} over {} ({} reused)", text, counted(report.attempts, "attempt"), with_commas(tally.reused));
}

std::string error_text(const Message& error) {
  if (!error.item) return error.text;
  return fmt::format("job \"{}\", item {}: {}", printable(error.job), printable(*error.item), error.text);
}

std::string check_title(const Check& check) {
  return check.job.empty() ? check.name : fmt::format("{} of {}", check.name, check.job);
}

std::vector<const Check*> foremost_checks(std::span<const Check> checks, std::size_t most) {
  std::vector<const Check*> chosen;
  chosen.reserve(checks.size());
  for (const Check& check : checks) chosen.push_back(&check);
  if (chosen.size() <= most) return chosen;
  std::ranges::stable_sort(
      chosen, {}, [](const Check* check) { return std::pair(check->status != Status::fail, !check->job.empty()); });
  chosen.resize(most);
  std::ranges::sort(chosen);
  return chosen;
}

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
    const double share = static_cast<double>(route.items) / std::max<double>(1, row.items + route.items);
    const auto average = [&](std::optional<double>& so_far, std::optional<double> more) {
      so_far = so_far && more ? *so_far + (*more - *so_far) * share : so_far ? so_far : more;
    };
    average(row.energy_per_item, route.energy_per_item);
    average(row.operations_per_joule, route.operations_per_joule);
    row.items += route.items;
    row.lanes += route.lanes;
    row.verified += route.verified;
    row.divergent += route.divergent;
    row.errors += route.errors;
    row.fallbacks += route.fallbacks;
    row.start = std::min(row.start, route.start);
    row.finish = std::max(row.finish, route.finish);
    row.energy = row.energy && route.energy ? std::optional(*row.energy + *route.energy) : std::nullopt;
    row.energy_basis = combined(row.energy_basis, route.energy_basis);
    if (row.transfer && route.transfer) *row.transfer += *route.transfer;
    if (!row.roofline) row.roofline = route.roofline;
  }
  return merged;
}

std::string shown(std::optional<double> value, std::string_view unit) {
  return value ? format_quantity(*value, unit) : "";
}

std::string shortened(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return std::string(text);
  const auto start_of_character = [&](std::size_t position) {
    for (int step = 0; step < 3 && (static_cast<unsigned char>(text[position]) & 0xC0U) == 0x80; ++step) --position;
    return position;
  };
  return fmt::format("{} ... {}", text.substr(0, start_of_character(bytes / 2)),
                     text.substr(start_of_character(text.size() - bytes / 2)));
}

}  // namespace triroute
