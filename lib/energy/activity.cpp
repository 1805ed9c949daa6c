#include "energy/activity.hpp"

#include <algorithm>

namespace triroute {
namespace {

/// Calls `visit(step, from, to)` for each step of the curve that a stint overlaps. Step i ends at point i + 1.
template <typename Visit>
void for_each_overlap(std::span<const EnergyPoint> curve, const Stint& stint, Visit visit) {
  const std::size_t after = std::ranges::upper_bound(curve, stint.start, {}, &EnergyPoint::time) - curve.begin();
  for (std::size_t end = std::max<std::size_t>(after, 1); end < curve.size() && curve[end - 1].time < stint.end; ++end)
    visit(end - 1, std::max(stint.start, curve[end - 1].time), std::min(stint.end, curve[end].time));
}

double seconds_of(std::span<const EnergyPoint> curve, std::size_t step) {
  return curve[step + 1].time - curve[step].time;
}
double joules_of(std::span<const EnergyPoint> curve, std::size_t step) {
  return curve[step + 1].joules - curve[step].joules;
}

}  // namespace

void Activity::begin(int task, int route, double time) {
  const std::lock_guard lock(mutex_);
  running_[task] = {.route = route, .start = time};
}

void Activity::end(int task, double time, double working) {
  constexpr double kShortestStint = 0.002;
  constexpr double kStintsInALifetime = 200;
  const std::lock_guard lock(mutex_);
  const auto ended = running_.extract(task);
  if (ended.empty() || time <= ended.mapped().start) return;
  Stint stint = ended.mapped();
  stint.end = time;
  stint.busy = time - stint.start;
  stint.working = std::clamp(working, 0.0, stint.busy);

  const auto [latest, is_first] = latest_.try_emplace(stint.route, stints_.size());
  if (!is_first) {
    Stint& last = stints_[latest->second];
    const Stint both{stint.route, std::min(last.start, stint.start), std::max(last.end, time), last.busy + stint.busy,
                     last.working + stint.working};
    if (both.end - both.start <= std::max(kShortestStint, time / kStintsInALifetime)) {
      last = both;
      return;
    }
  }
  latest->second = stints_.size();
  stints_.push_back(stint);
}

std::vector<Stint> Activity::stints(double now) const {
  const std::lock_guard lock(mutex_);
  std::vector<Stint> all = stints_;
  for (const auto& [task, stint] : running_) {
    if (now > stint.start) all.push_back({stint.route, stint.start, now, now - stint.start, now - stint.start});
  }
  std::ranges::sort(all, {}, &Stint::start);
  return all;
}

EnergyShare& EnergyShare::operator+=(const EnergyShare& more) {
  joules += more.joules;
  working_joules += more.working_joules;
  busy += more.busy;
  presence += more.presence;
  updates += more.updates;
  return *this;
}

std::vector<double> load_by_step(std::span<const EnergyPoint> curve, std::span<const Stint> stints,
                                 const RouteWeight& weight) {
  std::vector<double> load(std::max<std::size_t>(curve.size(), 1) - 1);
  for (const Stint& stint : stints) {
    const double taken = weight(stint.route) * stint.lanes();
    if (taken == 0) continue;
    for_each_overlap(curve, stint, [&](std::size_t step, double from, double to) {
      load[step] += taken * (to - from) / seconds_of(curve, step);
    });
  }
  return load;
}

std::map<int, EnergyShare> apportion(std::span<const EnergyPoint> curve, std::span<const Stint> stints,
                                     const RouteWeight& weight, double idle) {
  const std::vector<double> load = load_by_step(curve, stints, weight);
  const std::vector<double> lanes = load_by_step(curve, stints, [&](int route) { return weight(route) > 0 ? 1 : 0; });
  std::map<int, EnergyShare> shares;
  std::unordered_map<int, double> counted_until;
  for (const Stint& stint : stints) {
    const double taken = weight(stint.route) * stint.lanes();
    if (taken == 0) continue;
    EnergyShare& share = shares[stint.route];
    double& until = counted_until[stint.route];
    for_each_overlap(curve, stint, [&](std::size_t step, double from, double to) {
      const double seconds = seconds_of(curve, step);
      const double occupied = std::min(1.0, lanes[step]) * seconds;
      const double left_idle = std::min(idle, joules_of(curve, step) / seconds) * (seconds - occupied);
      const double part = taken * (to - from) / seconds / load[step];
      const double joules = (joules_of(curve, step) - left_idle) * part;
      share += {joules, joules * stint.working / stint.busy, stint.lanes() * (to - from), occupied * part,
                std::min(1.0, stint.lanes()) * std::max(0.0, to - std::max(from, until)) / seconds};
      until = std::max(until, to);
    });
  }
  return shares;
}

std::optional<double> power_at_rest(std::span<const EnergyPoint> curve, std::span<const Stint> stints,
                                    const RouteWeight& weight) {
  const std::vector<double> load = load_by_step(curve, stints, weight);
  double joules = 0;
  double seconds = 0;
  // A meter lags, so the step after a busy one still holds some of its energy.
  for (std::size_t step = 1; step < load.size(); ++step) {
    if (load[step] > 0 || load[step - 1] > 0) continue;
    joules += joules_of(curve, step);
    seconds += seconds_of(curve, step);
  }
  return seconds > 0 ? std::optional(joules / seconds) : std::nullopt;
}

}  // namespace triroute
