#include "energy/metered_run.hpp"

#include <algorithm>

#include "core/quantity.hpp"
#include "core/text.hpp"

namespace triroute {
namespace {

double watts_between(const EnergyPoint& from, const EnergyPoint& to) {
  return (to.joules - from.joules) / (to.time - from.time);
}

/// Over a few steps at a time, since a single one is as much the reader's timing as the device's power.
double peak_watts(std::span<const EnergyPoint> points) {
  const std::size_t steps = std::min<std::size_t>(kUpdatesToResolve, points.size() - 1);
  double peak = 0;
  for (std::size_t i = steps; i < points.size(); ++i)
    peak = std::max(peak, watts_between(points[i - steps], points[i]));
  return peak;
}

}  // namespace

double joules_at(std::span<const EnergyPoint> curve, double time) {
  const auto next = std::ranges::upper_bound(curve, time, {}, &EnergyPoint::time);
  if (next == curve.begin()) return curve.front().joules;
  const EnergyPoint& last = *std::prev(next);
  return next == curve.end() ? last.joules : last.joules + (time - last.time) * watts_between(last, *next);
}

MeteredRun metered_run(const MeterLog& log, const RunTimes& times) {
  if (std::string fault = log.fault(log.rests() ? times.last_use : times.now); !fault.empty())
    return {.fault = std::move(fault)};
  const std::span<const EnergyPoint> points = log.points();
  const double period = log.facts().period;
  const double head = points.front().time;
  const std::size_t within = std::ranges::lower_bound(points, times.end, {}, &EnergyPoint::time) - points.begin();
  const std::int64_t updates = std::min(log.updates(), std::max<std::int64_t>(within, 1) - 1);
  if (updates < kUpdatesToResolve || times.end - head < kUpdatesToResolve * period) {
    return {.fault =
                fmt::format("it is frozen, or too coarse for a run of {}: {}, with {} between two",
                            format_quantity(times.end, "s"), counted(updates, "update"), format_quantity(period, "s"))};
  }

  // The first step may span less than a period, so the power at the start is taken from those after it.
  const double first_watts = log.rests() ? 0 : watts_between(points[1], points[kUpdatesToResolve]);
  const double last_watts = log.rests() ? 0 : watts_between(points[points.size() - kUpdatesToResolve], points.back());
  const double tail = std::max(0.0, times.end - points.back().time);
  const double before = head * first_watts;

  MeteredRun run;
  if (head > 0) run.curve.push_back({0, 0});
  for (const EnergyPoint& point : points.first(within)) run.curve.push_back({point.time, before + point.joules});
  run.curve.push_back({times.end, before + joules_at(points, times.end) + tail * last_watts});

  const double peak = peak_watts(points);
  const double unseen_tail = std::max(0.0, (log.rests() ? times.last_use : times.end) - log.last_update());
  run.unseen = head + unseen_tail;
  run.uncertainty = period * peak + std::max(0.0, head - times.first_use) * std::max(0.0, peak - first_watts) +
                    std::max(0.0, unseen_tail * peak - tail * last_watts);
  return run;
}

}  // namespace triroute
