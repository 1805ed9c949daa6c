#include "report/gate_limits.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "report/gate_statistics.hpp"

namespace triroute {
namespace {

std::string show(const Check& check, double value) {
  if (!check.unit.starts_with('/')) return format_quantity(value, check.unit);
  constexpr double kWhole = 100;
  return fmt::format("{} {}",
                     value >= kWhole && value < 1e15 ? with_commas(std::llround(value)) : fmt::format("{:.3g}", value),
                     check.unit);
}

bool keeps(const Check& check, double value) {
  return check.at_least ? plan::keeps(*check.limit, value) : plan::keeps(value, check.limit);
}

struct Reading {
  std::optional<double> value;
  std::string obstacle;
};

/// A target passes only where each run could be checked.
template <typename Read>
Check judged(const Check& blank, std::span<const RunSample> samples, std::string_view how, const Read& read) {
  std::vector<double> values;
  std::string obstacle;
  for (const RunSample& sample : samples) {
    Reading reading = read(sample);
    if (reading.value) values.push_back(*reading.value);
    if (obstacle.empty()) obstacle = std::move(reading.obstacle);
  }
  if (values.size() < samples.size()) values.clear();
  Check check = held_against(blank, std::move(values), how);
  if (check.limit && !obstacle.empty()) {
    check.status = Status::fail;
    check.detail += "; " + obstacle;
  }
  return check;
}

Check energy_check(const RunReport& report, std::span<const RunSample> samples) {
  const Check blank{.name = "energy", .limit = report.plan.energy.limit, .unit = report.plan.units.energy};
  Check check = judged(blank, samples, name_of(report.energy.basis),
                       [](const RunSample& sample) { return Reading{sample.energy, sample.energy_obstacle}; });
  if (check.status != Status::pass) return check;
  std::vector<double> at_most;
  for (const RunSample& sample : samples) at_most.push_back(*sample.energy + sample.energy_uncertainty);
  if (const double most = spread_of(at_most).median; !keeps(check, most)) {
    check.status = Status::fail;
    check.within_noise = true;
    check.detail += fmt::format("; the meter cannot tell, as it may have been up to {}", show(check, most));
  }
  return check;
}

}  // namespace

std::vector<JobLimit> job_limits(std::span<const Job> jobs, const Units& units) {
  std::vector<JobLimit> limits;
  for (int index = 0; index < std::ssize(jobs); ++index) {
    const JobTargets& targets = jobs[index].targets;
    const auto add = [&](const std::string& name, double limit, const std::string& unit) {
      limits.push_back(
          {index, {.name = name, .limit = limit, .job = jobs[index].id(), .unit = unit, .at_least = unit[0] == '/'}});
    };
    if (const auto& rate = targets.throughput)
      add("throughput", rate->value.value / in_unit({{1, rate->value.unit}, rate->place}, units.time),
          '/' + units.time);
    if (targets.latency_p95) add("latency_p95", in_unit(*targets.latency_p95, units.time), units.time);
    if (targets.energy_per_item) add("energy_per_item", in_unit(*targets.energy_per_item, units.energy), units.energy);
  }
  return limits;
}

Check held_against(Check check, std::vector<double> values, std::string_view how) {
  Spread spread;
  if (!values.empty()) {
    spread = spread_of(std::move(values));
    check.value = spread.median;
  }
  check.detail = check.job.empty() ? "" : check.job + ": ";
  check.detail += check.value ? fmt::format("{} {}", show(check, *check.value), how) : "not known";
  if (spread.runs > 1) check.detail += fmt::format(" (median of {})", spread.runs);
  if (!check.limit) {
    check.detail = check.value ? check.detail + "; no target" : "no target";
    return check;
  }

  check.status = check.value && keeps(check, *check.value) ? Status::pass : Status::fail;
  check.detail += fmt::format(", {} {}", check.at_least ? "at least" : "limit", show(check, *check.limit));
  if (!check.value) return check;
  check.over = check.status == Status::pass ? 0 : std::abs(*check.value - *check.limit);
  if (check.over > 0)
    check.detail += fmt::format(": {} {}", show(check, *check.over), check.at_least ? "short" : "over");
  check.within_noise = keeps(check, spread.low) != keeps(check, spread.high);
  if (check.within_noise) {
    check.detail +=
        fmt::format("; within the noise: runs go from {} to {}", show(check, spread.low), show(check, spread.high));
  }
  return check;
}

std::vector<Check> target_checks(const RunReport& report, std::span<const JobLimit> limits,
                                 std::span<const RunSample> samples) {
  const PlanReport& plan = report.plan;
  const std::string_view timed = plan.simulated ? "simulated" : "measured";
  std::vector checks{judged({.name = "deadline", .limit = plan.time.limit, .unit = plan.units.time}, samples, timed,
                            [](const RunSample& sample) { return Reading{sample.time}; }),
                     energy_check(report, samples)};
  for (std::size_t index = 0; index < limits.size(); ++index) {
    const auto& [job, blank] = limits[index];
    const bool of_energy = blank.name == "energy_per_item" && job < std::ssize(report.energy.jobs);
    checks.push_back(judged(
        blank, samples, of_energy ? name_of(report.energy.jobs[job].basis) : timed,
        [&](const RunSample& sample) { return Reading{sample.jobs[index].value, sample.jobs[index].obstacle}; }));
  }
  return checks;
}

}  // namespace triroute
