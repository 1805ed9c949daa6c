#include "report/gate_statistics.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace triroute {
namespace {

/// The chance that the true median lies beyond a bound. Of five samples, 1/32 is past the last and 6/32 past the next.
constexpr double kTightRisk = 0.032;
constexpr double kLooseRisk = 0.19;
/// Reports round to twelve digits.
constexpr double kRounding = 1e-9;

/// How many samples at one end may be set aside. Each falls on that side of the true median by the toss of a coin.
std::size_t outliers_allowed(std::size_t count, double risk) {
  double log_chance = -std::log(2.0) * static_cast<double>(count);
  double total = std::exp(log_chance);
  for (std::size_t allowed = 0;; ++allowed) {
    log_chance += std::log(static_cast<double>(count - allowed) / static_cast<double>(allowed + 1));
    total += std::exp(log_chance);
    if (total > risk) return allowed;
  }
}

Spread spread_at(std::vector<double> samples, double risk_above) {
  std::ranges::sort(samples);
  const std::size_t count = samples.size();
  return {.median = (samples[(count - 1) / 2] + samples[count / 2]) / 2,
          .low = samples[outliers_allowed(count, kTightRisk)],
          .high = samples[count - 1 - outliers_allowed(count, risk_above)],
          .runs = static_cast<int>(count)};
}

}  // namespace

Spread spread_of(std::vector<double> samples) { return spread_at(std::move(samples), kTightRisk); }

BaselineFigure compare_figure(std::string name, std::vector<double> before, std::vector<double> now, double limit,
                              double resolution) {
  BaselineFigure figure{std::move(name), spread_at(std::move(before), kLooseRisk), spread_of(std::move(now))};
  figure.before.high = std::min(figure.before.high, 2 * figure.before.median - figure.before.low);
  if (figure.before.median > 0) {
    figure.change = figure.now.median / figure.before.median - 1;
  } else if (figure.now.median > 0) {
    figure.change = std::numeric_limits<double>::infinity();
  }
  if (std::abs(figure.change) < kRounding) figure.change = 0;
  if (figure.change <= limit + kRounding) return figure;
  const bool apart = figure.now.low > figure.before.high * (1 + kRounding) + resolution;
  figure.outcome = apart ? Change::regressed : Change::within_noise;
  return figure;
}

}  // namespace triroute
