// What the meters teach: each device's idle power, and what each route draws on it.
#include <algorithm>
#include <cmath>

#include "core/hash.hpp"
#include "energy/metering.hpp"

namespace triroute {

std::uint64_t Metering::route_key(const Candidate& candidate, int device) const {
  return cost_key(candidate, jobs_[candidate.job], settings_.cores) ^ stations_[device].key;
}

std::uint64_t Metering::slot_key(int device) const {
  return quick_hash(fmt::format("slot of {}", devices_[device].slots), stations_[device].key);
}

std::optional<Draw> Metering::draw(std::uint64_t key) const {
  const auto found = observed_.find(key);
  return found != observed_.end() ? found->second.draw : profile_.draw(key);
}

/// What was measured comes before what was stated. With neither, idle power is charged to the routes.
void Metering::update_power(int device, double most_idle) {
  DevicePower& power = (*power_)[device];
  const DevicePower& stated = stations_[device].stated;
  const std::optional<Draw> idle = draw(stations_[device].key);
  const std::optional<Draw> slot = draw(slot_key(device));
  power.idle = power.within >= 0 ? 0 : std::min(idle ? idle->watts : stated.idle, most_idle);
  power.per_slot = slot ? slot->above(power.idle) : stated.per_slot;
  power.learning = !slot && stated.basis == EnergyBasis::unavailable;
}

void Metering::observe(const Routing& routing) {
  std::optional<std::vector<Stint>> stints;
  for (int device = 0; device < std::ssize(devices_); ++device) {
    if (!metered(device) || owner(device) != device) continue;
    if (!stints) stints = activity_.stints(now());
    observe(routing, *stints, device);
  }
}

void Metering::observe(const Routing& routing, std::span<const Stint> stints, int device) {
  const MeterLog log = stations_[device].sampler->state().log;
  if (log.points().empty()) return;
  if (!log.fault(log.rests() ? log.last_update() : now()).empty()) {
    std::erase_if(observed_, [&](const auto& entry) { return entry.second.device == device; });
    return;
  }
  const RouteWeight weight = weights_under_meter(routing, device);
  if (const auto idle = power_at_rest(log.points(), stints, weight))
    observed_[stations_[device].key] = {device, {*idle, 0}, 1};
  update_power(device, HUGE_VAL);

  const double period = log.facts().period;
  const auto note = [&](std::uint64_t key, const EnergyShare& share) {
    if (!share.resolved(period)) return false;
    observed_[key] = {device, {share.joules / share.busy, share.presence / share.busy}, share.busy};
    return true;
  };
  EnergyShare by_slot;
  double most_idle = HUGE_VAL;
  for (auto [route, share] : apportion(log.points(), stints, weight, (*power_)[device].idle)) {
    if (route == kOverhead) continue;
    const Candidate& candidate = routing.candidates[route];
    if (note(route_key(candidate, device), share)) most_idle = std::min(most_idle, share.joules / share.presence);
    std::vector<Part> parts = parts_of(candidate);
    std::erase_if(parts, [&](const Part& part) { return owner(part.device) != device; });
    if (parts.size() > 1 || parts.front().device != device) continue;
    share.busy *= parts.front().slots;
    by_slot += share;
  }
  note(slot_key(device), by_slot);
  update_power(device, most_idle);
}

LanePower Metering::lane_power(const Candidate& candidate) const {
  const std::vector<Part> parts = parts_of(candidate);
  LanePower lane{.evidence = Evidence::this_run};
  for (const Part& part : parts) {
    const DevicePower& power = (*power_)[part.device];
    const bool is_companion = &part != parts.data();
    double watts = power.per_slot * part.slots;
    Evidence evidence = power.basis == EnergyBasis::unavailable || power.learning ? Evidence::none : Evidence::estimate;
    const int meter = owner(part.device);
    const std::uint64_t key = metered(meter) ? route_key(candidate, meter) : 0;
    if (const std::optional<Draw> own = metered(meter) ? draw(key) : std::nullopt) {
      // One meter's figure holds both parts.
      watts = is_companion && owner(parts.front().device) == meter ? 0 : own->above((*power_)[meter].idle);
      evidence = observed_.contains(key) ? Evidence::this_run : Evidence::profile;
    }
    if (shuns(part.device)) evidence = Evidence::none;
    lane.watts += watts;
    if (is_companion) lane.companion = watts;
    if (in_figure(part, parts)) lane.evidence = std::min(lane.evidence, evidence);
  }
  return lane;
}

bool Metering::is_metered(const Candidate& candidate) const {
  return std::ranges::any_of(parts_of(candidate), [&](const Part& part) { return metered(part.device); });
}

double Metering::trial_needed(const Candidate& candidate, bool in_this_run) const {
  double seconds = 0;
  for (const Part& part : parts_of(candidate)) {
    const int meter = owner(part.device);
    if (!metered(meter)) continue;
    const std::uint64_t key = route_key(candidate, meter);
    if (in_this_run ? observed_.contains(key) : draw(key).has_value()) continue;
    const Sampler::State state = stations_[meter].sampler->state();
    const double step = std::max({state.meter.facts.period, state.log.facts().period,
                                  Sampler::interval(state.log, now() + kUpdatesToResolve * state.meter.facts.period)});
    seconds = std::max(seconds, 2 * kUpdatesToResolve * step);
  }
  return seconds * std::max(1, devices_[candidate.device].slots / candidate.support.cores_per_lane);
}

void Metering::learn(const Routing& routing) {
  observe(routing);
  for (const auto& [key, observation] : observed_) profile_.learn(key, observation.draw, observation.seconds);
}

}  // namespace triroute
