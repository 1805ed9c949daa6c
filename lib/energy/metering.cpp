// Finding the meters, and making sure of them.
#include "energy/metering.hpp"

#include <algorithm>
#include <cmath>

#include "core/clock.hpp"
#include "core/hash.hpp"
#include "energy/find_meters.hpp"

namespace triroute {
namespace {

constexpr int kOverheadTask = -1;
/// Waking a server's idle cards can take ten seconds.
constexpr double kLongestOpening = 20;
constexpr double kLongestRest = 0.25;

Meter left_unread() { return no_meter(R"("energy_basis" is "modelled")"); }

}  // namespace

Metering::Metering(MeteringSettings settings, Profile& profile, std::span<const Job> jobs)
    : settings_(std::move(settings)), profile_(profile), jobs_(jobs), stations_(1) {
  activity_.begin(kOverheadTask, kOverhead, 0);
  stations_.front().sampler = std::make_unique<Sampler>(
      settings_.targets.modelled_energy ? left_unread() : find_cpu_meter(settings_.sysfs), settings_.started);
  stations_.front().sampler->start();
}

void Metering::cover(std::span<const Device> devices, std::vector<DevicePower>& power) {
  devices_ = devices;
  power_ = &power;
  stations_.resize(devices.size());
  for (int index = 0; index < std::ssize(devices); ++index) {
    const Device& device = devices[index];
    Station& station = stations_[index];
    station.stated = power[index];
    const bool within = index > 0 && power[index].counted && metered(0) && shares_cpu_package(device, settings_.sysfs);
    if (index > 0 || !power[index].counted) {
      station.sampler = std::make_unique<Sampler>(
          !power[index].counted ? no_meter(R"("energy_devices" leaves it out)")
          : within              ? no_meter("it shares the CPU's meter")
          : settings_.targets.modelled_energy
              ? left_unread()
              : find_accelerator_meter(device, devices, settings_.sysfs, settings_.executable),
          settings_.started);
    }
    const Meter meter = station.sampler->state().meter;
    station.key = quick_hash(fmt::format("power {} {} {} {} {} {}", device.id, device.name, device.pci_address,
                                         device.uuid, meter.facts.name, meter.channels.size()));
    if (!within && !meter.present()) {
      give_up(index, meter.problem, meter.fix);
      continue;
    }
    power[index].basis = EnergyBasis::measured;
    power[index].within = within ? 0 : -1;
    power[index].most.reset();
    update_power(index, HUGE_VAL);
  }
}

bool Metering::at_stake() const {
  const DevicePower& cpu = power_->front();
  return settings_.at_stake && (!cpu.counted || cpu.basis != EnergyBasis::unavailable);
}

double Metering::now() const { return steady_seconds() - settings_.started; }

void Metering::set_overhead(bool busy) {
  activity_.end(kOverheadTask, now(), 0);
  if (busy) activity_.begin(kOverheadTask, kOverhead, now());
}

void Metering::wake(int device) { stations_[device].sampler->start(); }

void Metering::give_up(int device, const std::string& problem, const std::string& fix) {
  for (int each = 0; each < std::ssize(devices_); ++each) {
    if (each != device && (*power_)[each].within != device) continue;
    DevicePower& power = (*power_)[each] = stations_[each].stated;
    power.problem = each == device ? problem : "it shares the meter of the CPU, where " + problem;
    power.fix = fix;
  }
}

void Metering::confirm(int device) {
  device = owner(device);
  if (!metered(device) || std::exchange(stations_[device].confirmed, true)) return;
  wake(device);
  // The wait doubles as a look at the CPU's idle power.
  if (device == 0) set_overhead(false);
  const std::string fault = check_meter(device);
  if (device == 0) set_overhead(true);
  const Meter meter = stations_[device].sampler->state().meter;
  if (!meter.present()) {
    give_up(device, meter.problem, meter.fix);
  } else if (!fault.empty()) {
    give_up(device, fmt::format("{} is of no use: {}", meter.facts.name, fault), "");
  }
}

std::string Metering::check_meter(int device) {
  using State = Sampler::State;
  Sampler& sampler = *stations_[device].sampler;
  const auto was_tried = [](const State& state) { return state.tried_at >= 0 || !state.meter.present(); };
  if (!sampler.await(was_tried, kLongestOpening)) return "its driver does not answer";
  const MeterLog before = sampler.state().log;
  const auto works = [](const State& state) {
    return !state.meter.present() || state.log.updates() > 0 || (state.log.rests() && !state.log.points().empty());
  };
  if (!sampler.await(works, before.patience())) {
    const std::string fault = sampler.state().log.fault(now());
    return fault.empty() ? "it does not advance" : fault;
  }
  if (before.rests() || before.stated_period() == 0) return {};

  // A quick meter is given the few updates that even the shortest run needs, and any meter a step at rest.
  constexpr double kQuick = 0.005;
  const bool quick = before.stated_period() < kQuick;
  const bool idle_known = draw(stations_[device].key).has_value();
  const std::int64_t updates =
      idle_known ? (quick ? kUpdatesToResolve + 1 : 1) : before.updates() + (quick ? 2 * kUpdatesToResolve : 2);
  const double until = idle_known ? 0 : now() + before.stated_period() / 2;
  sampler.await([&](const State& state) { return state.log.updates() >= updates && state.log.last_update() >= until; },
                kLongestRest);
  return {};
}

bool Metering::confirm_for(const Routing& routing) {
  if (!at_stake()) return false;
  std::vector<bool> needed(devices_.size());
  needed.front() = true;
  for (const JobRouting& job : routing.jobs) {
    const bool has_choice = std::ranges::any_of(job.candidates, [&](int candidate) {
      return routing.candidates[candidate].allowed && accelerator_of(routing.candidates[candidate]) == 0;
    });
    // A meter that is started late leaves a stretch unseen, which a demand for measured energy does not allow.
    if (has_choice && !settings_.targets.measured_energy) continue;
    for (const int candidate : job.candidates) needed[accelerator_of(routing.candidates[candidate])] = true;
  }
  const auto measured = [&] { return std::ranges::count(*power_, EnergyBasis::measured, &DevicePower::basis); };
  const auto before = measured();
  for (int device = 0; device < std::ssize(needed); ++device) {
    if (needed[device]) wake(device);
  }
  for (int device = 0; device < std::ssize(needed); ++device) {
    if (needed[device]) confirm(device);
  }
  return measured() < before;
}

bool Metering::admits(const Candidate& candidate, double seconds) {
  const int device = accelerator_of(candidate);
  if (!at_stake() || device == 0 || !(*power_)[device].counted) return true;
  if (stations_[device].stated.basis == EnergyBasis::modelled && !settings_.targets.measured_energy) {
    confirm(device);
    return true;
  }
  std::optional<double>& wanted_at = stations_[device].wanted_at;
  if (!wanted_at) wanted_at = owner(device) == 0 ? 0 : now();
  const auto resolves = [&] {
    const Sampler::State state = stations_[owner(device)].sampler->state();
    const double period = std::max(state.meter.facts.period, state.log.facts().period);
    return metered(device) && seconds - *wanted_at >= kUpdatesToResolve * period;
  };
  if (!resolves()) return false;
  confirm(device);
  return resolves();
}

void Metering::shun(const Candidate& candidate) { stations_[accelerator_of(candidate)].shunned = true; }

std::vector<Metering::Part> Metering::parts_of(const Candidate& candidate) const {
  const Part own{candidate.device, candidate.support.cores_per_lane};
  if (candidate.holds >= 0) return {own, {candidate.holds, devices_[candidate.holds].slots}};
  if (candidate.device != 0) return {own, {0, 1}};
  return {own};
}

bool Metering::in_figure(const Part& part, std::span<const Part> parts) const {
  const auto counted = [&](const Part& each) { return (*power_)[each.device].counted; };
  return counted(part) || std::ranges::none_of(parts, counted);
}

RouteWeight Metering::weights(const Routing& routing, const std::function<double(const Part&)>& weight) const {
  std::vector<double> by_route;
  by_route.reserve(routing.candidates.size());
  for (const Candidate& candidate : routing.candidates) {
    double& sum = by_route.emplace_back();
    for (const Part& part : parts_of(candidate)) sum += weight(part);
  }
  return [by_route = std::move(by_route), overhead = weight({0, 1})](int route) {
    return route == kOverhead ? overhead : by_route[route];
  };
}

RouteWeight Metering::weights_under_meter(const Routing& routing, int device) const {
  return weights(routing, [&](const Part& part) {
    return owner(part.device) == device ? std::min(1.0, 1.0 * part.slots / devices_[part.device].slots) : 0;
  });
}

MeterStatus Metering::status(int device) const {
  const Sampler::State state = stations_[owner(device)].sampler->state();
  MeterStatus status{.ecc = state.meter.ecc, .mig = state.meter.mig};
  if (!metered(device) || state.meter.channels.empty()) return status;
  status.meter = state.log.facts();
  if (!state.meter.gauge) status.resolution = state.meter.channels.front().unit;
  if (const std::optional<Draw> idle = draw(stations_[device].key)) status.idle = idle->watts;
  return status;
}

}  // namespace triroute
