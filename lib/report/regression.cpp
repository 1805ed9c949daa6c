#include "report/regression.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "report/gate_statistics.hpp"

namespace triroute {
namespace {

std::vector<double> working_times(std::span<const RunSample> samples) {
  std::vector<double> times;
  for (const RunSample& sample : samples) times.push_back(std::max(0.0, sample.time - sample.setup));
  return times;
}

/// None unless every run has one.
std::vector<double> energies(std::span<const RunSample> samples) {
  std::vector<double> values;
  for (const RunSample& sample : samples) {
    if (!sample.energy || !sample.energy_obstacle.empty()) return {};
    values.push_back(*sample.energy);
  }
  return values;
}

/// Modelled energy only restates the time.
bool energy_compares(const Baseline& baseline, const EnergyAccount& energy) {
  std::set<std::string> meters;
  for (const DeviceEnergy& device : energy.devices) {
    if (device.meter) meters.insert(meter_identity(device.meter->name, device.meter->scope));
  }
  return baseline.energy_basis == name_of(energy.basis) && baseline.meters == meters &&
         (energy.basis == EnergyBasis::measured || energy.basis == EnergyBasis::simulated);
}

std::string describe(const BaselineFigure& figure, const Units& units) {
  const bool is_time = figure.name == "time";
  const auto shown = [&](double value) { return format_quantity(value, is_time ? units.time : units.energy); };
  std::string text = fmt::format("{} {} against {} ({:+.1f}%)", is_time ? "time without set-up" : "energy",
                                 shown(figure.now.median), shown(figure.before.median), figure.change * 100);
  if (figure.outcome == Change::within_noise) {
    text += fmt::format(", which is within the noise: these runs go down to {}, and the baseline's spread up to {}",
                        shown(figure.now.low), shown(figure.before.high));
  }
  return text;
}

}  // namespace

std::vector<BaselineFigure> compare_figures(const Baseline& baseline, const RunReport& report, double limit) {
  const std::vector<RunSample>& samples = report.gate.samples;
  std::vector figures{compare_figure("time", working_times(baseline.samples), working_times(samples), limit)};
  const std::vector<double> before = energies(baseline.samples);
  const std::vector<double> now = energies(samples);
  if (energy_compares(baseline, report.energy) && !before.empty() && !now.empty())
    figures.push_back(compare_figure("energy", before, now, limit, report.energy.uncertainty));
  return figures;
}

Check regression_check(const RunReport& report, bool skip_mismatch) {
  Check check{.name = "regression", .detail = "no baseline was given", .unit = "%"};
  if (!report.gate.baseline) return check;
  const BaselineComparison& comparison = *report.gate.baseline;
  check.limit = comparison.limit;
  if (comparison.figures.empty()) {
    check.detail = comparison.mismatches.empty()
                       ? "nothing to compare: the run did not finish"
                       : "the baseline cannot be compared: " + join(comparison.mismatches, "; ");
    if (!comparison.mismatches.empty() && !skip_mismatch) check.status = Status::fail;
    return check;
  }

  const BaselineFigure& worst = *std::ranges::max_element(
      comparison.figures, {}, [](const BaselineFigure& figure) { return std::pair(figure.outcome, figure.change); });
  const bool regressed = worst.outcome == Change::regressed;
  check.status = regressed || !comparison.lost_routes.empty() ? Status::fail : Status::pass;
  check.value = worst.change;
  check.over = regressed ? worst.change - comparison.limit : 0;
  check.within_noise = check.status == Status::pass && worst.outcome == Change::within_noise;

  std::vector<std::string> parts = comparison.lost_routes;
  for (const BaselineFigure& figure : comparison.figures) parts.push_back(describe(figure, report.plan.units));
  parts.push_back(fmt::format("limit +{:g}%", comparison.limit * 100));
  if (!report.plan.simulated && std::min(worst.before.runs, worst.now.runs) == 1)
    parts.emplace_back("one run shows no noise, so give both sides --repeat 5");
  check.detail = join(parts, "; ");
  return check;
}

}  // namespace triroute
