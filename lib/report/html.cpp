#include "report/html.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "embedded/page_text.hpp"
#include "report/markup.hpp"
#include "report/run_json.hpp"
#include "report/terminal.hpp"
#include "report/wording.hpp"

namespace triroute {
namespace {

using namespace json_values;
using JobSet = std::unordered_set<std::string_view>;

constexpr std::size_t kMostJobs = 500;
constexpr std::size_t kMostMessages = 500;
constexpr int kBusySteps = 200;

/// Those that went wrong, then the longest.
JobSet jobs_to_list(const RunReport& report) {
  std::unordered_map<std::string_view, double> weights;
  if (report.plan.decisions.size() > kMostJobs) {
    for (const RouteRow& route : report.routes.empty() ? report.plan.routes : report.routes)
      weights[route.name.job] += route.finish.value_or(route.start) - route.start;
    for (const Message& error : report.errors) weights[error.job] = INFINITY;
    for (const Check& check : report.checks) {
      if (check.status == Status::fail) weights[check.job] = INFINITY;
    }
  }
  std::vector<std::pair<double, const Decision*>> ranked;
  ranked.reserve(report.plan.decisions.size());
  for (const Decision& decision : report.plan.decisions) ranked.emplace_back(-weights[decision.job], &decision);
  std::ranges::partial_sort(ranked, ranked.begin() + std::min(ranked.size(), kMostJobs));
  JobSet jobs;
  for (const auto& entry : first_few(ranked, kMostJobs)) jobs.insert(entry.second->job);
  return jobs;
}

std::vector<RouteRow> routes_of(std::span<const RouteRow> routes, const JobSet& jobs) {
  std::vector<RouteRow> kept;
  std::ranges::copy_if(routes, std::back_inserter(kept),
                       [&](const RouteRow& row) { return jobs.contains(row.name.job); });
  return merge_slots(kept);
}

/// Keeps the elements of `array` whose counterparts in `sources` pass `keep`.
template <typename Sources, typename Keep>
void keep_where(Json& array, const Sources& sources, Keep keep) {
  Json kept = Json::array();
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (keep(sources[i])) kept.push_back(std::move(array[i]));
  }
  array = std::move(kept);
}

Json abridged_json(const RunReport& report, const JobSet& jobs) {
  Json json = run_outline_json(report);
  for (const Decision& decision : report.plan.decisions) {
    if (!jobs.contains(decision.job)) continue;
    Json& entry = json["decisions"].emplace_back(decision_json(decision, report.plan));
    keep_where(entry["support"], decision.considered, [](const Consideration& way) { return !way.obvious; });
  }
  keep_where(json["checks"], report.checks,
             [&](const Check& check) { return check.job.empty() || jobs.contains(check.job); });
  json["routes"] = ran_routes_json(routes_of(report.routes, jobs));
  for (const char* key : {"errors", "warnings", "moves"}) {
    Json& messages = json[key];
    if (messages.size() > kMostMessages) messages.erase(messages.begin() + kMostMessages, messages.end());
  }
  json["energy"].erase("jobs");
  for (Json& sample : json["samples"]) sample.erase("jobs");
  return json;
}

/// For each device that worked, the percentage of its slots that were busy, in equal steps up to `end`.
Json busy_steps(const TraceInputs& run, double end) {
  const double step = end / kBusySteps;
  std::map<int, std::vector<double>> shares;
  const auto add = [&](int device, const exec::TraceSpan& span, double share) {
    std::vector<double>& steps = shares.try_emplace(device, kBusySteps).first->second;
    const double from = span.start / step;
    const double to = std::min<double>(kBusySteps, (span.start + span.duration) / step);
    for (int i = std::max(0, static_cast<int>(from)); i < to; ++i)
      steps[i] += share * (std::min<double>(i + 1, to) - std::max<double>(i, from));
  };
  for (const exec::TraceSpan& span : step > 0 ? std::span(run.record.spans) : std::span<const exec::TraceSpan>()) {
    const auto candidate = span.candidate >= 0 ? run.layout.candidates[span.candidate] : exec::Layout::Candidate();
    add(span.device, span, static_cast<double>(candidate.width) / run.report.devices[span.device].slots);
    if (candidate.holds >= 0) add(candidate.holds, span, 1);
  }
  Object devices;
  for (const auto& [device, steps] : shares) {
    devices(run.report.devices[device].id,
            list(steps, [](double share) { return std::lround(100 * std::min(1.0, share)); }));
  }
  return devices;
}

/// With no `<`, nothing in it can end the script element or open a comment.
std::string script_data(const Json& json) {
  const std::string text = with_controls_escaped(json.dump());
  std::string out;
  std::size_t start = 0;
  for (std::size_t end = 0; (end = text.find('<', start)) != std::string::npos; start = end + 1)
    out.append(text, start, end - start).append("\\u003c");
  return out.append(text, start);
}

}  // namespace

std::string report_html(const TraceInputs& run) {
  const RunReport& report = run.report;
  const JobSet jobs = jobs_to_list(report);
  Json json = abridged_json(report, jobs);
  // Routes are those of the last run or attempt, while the report's time is the median or the sum.
  const double end =
      (report.gate.samples.empty() ? report.time.value_or(0) : report.gate.samples.back().time) - report.earlier_time;
  Object root;
  for (const auto& [key, value] : json.items()) root(key, std::move(value));
  Object page;
  page("headline", headline(report))("end", number(end))("jobs", report.plan.decisions.size());
  page("errors", std::ssize(report.errors) + report.errors_left_out);
  page("planned", planned_routes_json(routes_of(report.plan.routes, jobs)))("busy", busy_steps(run, end));
  root("page", page);

  const std::string text =
      complaints(report.warnings, report.errors, "error", report.errors_left_out) + to_text(report);
  const std::array<std::pair<std::string_view, std::string>, 3> fillings{
      {{"{{title}}", markup_text(fmt::format("{}: {}", verdict_word(report.verdict), printable(report.plan.name)))},
       {"{{text}}", markup_text(text)},
       {"{{data}}", script_data(root)}}};
  std::string html;
  std::string_view rest = embedded::page_text;
  for (const auto& [mark, filling] : fillings) {
    const std::size_t position = rest.find(mark);
    html.append(rest.substr(0, position)).append(filling);
    rest.remove_prefix(position + mark.size());
  }
  return html.append(rest);
}

}  // namespace triroute
