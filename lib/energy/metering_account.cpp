// The account of a run: each device by its meter where that can be believed, and else by its stated power.
#include <algorithm>
#include <cmath>

#include "core/quantity.hpp"
#include "energy/metered_run.hpp"
#include "energy/metering.hpp"

namespace triroute {
namespace {

constexpr int kTraceSteps = 400;
/// A figure with more of its time estimated than this is not called measured.
constexpr double kMostUnseen = 0.2;

std::vector<EnergyPoint> equal_steps(double end) {
  std::vector<EnergyPoint> steps;
  for (int step = 0; step <= kTraceSteps; ++step) steps.push_back({end * step / kTraceSteps});
  return steps;
}

std::vector<double> watts_by_step(std::span<const EnergyPoint> curve, double end) {
  std::vector<double> watts;
  watts.reserve(kTraceSteps);
  const double seconds = end / kTraceSteps;
  for (int step = 0; step < kTraceSteps; ++step)
    watts.push_back((joules_at(curve, (step + 1) * seconds) - joules_at(curve, step * seconds)) / seconds);
  return watts;
}

}  // namespace

struct Metering::Usage {
  double first = HUGE_VAL;  ///< these two of anything under its meter
  double last = 0;
  std::optional<std::map<int, EnergyShare>> shares;  ///< where its meter gave a figure
  double period = 0;
};

void Metering::take_last_reading(int device, double end) {
  constexpr double kOneReading = 0.1;
  Sampler& sampler = *stations_[device].sampler;
  const Sampler::State before = sampler.state();
  if (!before.opened || !before.meter.present()) return;
  // Only an update after the end shows that the meter lived to see it, but that is not worth a wait for its own sake.
  const bool to_update = at_stake() && !before.log.rests();
  sampler.await(
      [&](const Sampler::State& state) { return (to_update ? state.log.last_update() : state.tried_at) >= end; },
      at_stake() ? before.log.patience() : kOneReading);
}

void Metering::reckon_by_meter(DeviceEnergy& entry, Usage& usage, const Routing& routing, std::span<const Stint> stints,
                               double end) const {
  const Sampler::State state = stations_[entry.device].sampler->state();
  const MeteredRun run = metered_run(state.log, {usage.first, usage.last, end, now()});
  if (!run.fault.empty()) {
    entry.note = !state.meter.present() ? state.meter.problem
                                        : fmt::format("{} gave no figure: {}", state.meter.facts.name, run.fault);
    return;
  }
  entry = {.device = entry.device,
           .basis = EnergyBasis::measured,
           .value = run.joules(),
           .meter = state.log.facts(),
           .uncertainty = run.uncertainty,
           .watts = watts_by_step(run.curve, end)};
  if (run.unseen > kMostUnseen * end) {
    entry.basis = EnergyBasis::mixed;
    entry.note = fmt::format("{} did not see {} of the run's {}, whose energy is estimated", entry.meter->name,
                             format_quantity(run.unseen, "s"), format_quantity(end, "s"));
  }
  usage.period = entry.meter->period;
  usage.shares = apportion(run.curve, stints, weights_under_meter(routing, entry.device), (*power_)[entry.device].idle);
}

RouteEnergy Metering::route_energy(const Candidate& candidate, int route, const Stint& totals,
                                   std::span<const Usage> usage) const {
  const std::vector<Part> parts = parts_of(candidate);
  RouteEnergy energy;
  std::optional<EnergyBasis> basis;
  int last_meter = -1;
  for (const Part& part : parts) {
    if (!in_figure(part, parts)) continue;
    const DevicePower& stated = stations_[part.device].stated;
    const Usage& metered_usage = usage[owner(part.device)];
    const EnergyBasis its_basis = metered_usage.shares ? EnergyBasis::apportioned : stated.basis;
    basis = combined(basis.value_or(its_basis), its_basis);
    if (!metered_usage.shares) {
      energy.total += stated.per_slot * part.slots * totals.busy;
      energy.working += stated.per_slot * part.slots * totals.working;
    } else if (std::exchange(last_meter, owner(part.device)) != owner(part.device)) {
      const auto found = metered_usage.shares->find(route);
      const EnergyShare share = found != metered_usage.shares->end() ? found->second : EnergyShare();
      energy.total += share.joules;
      energy.working += share.working_joules;
      energy.resolved = energy.resolved && share.resolved(metered_usage.period);
    }
  }
  energy.basis = *basis;
  return energy;
}

Reckoning Metering::reckon(const Routing& routing, double end, bool ended) {
  const std::vector<Stint> stints = activity_.stints(end);
  std::vector<Usage> usage(devices_.size());
  std::vector<std::optional<double>> above_idle(devices_.size());
  std::vector<Stint> totals(routing.candidates.size());
  for (const Stint& stint : stints) {
    for (const Part& part :
         stint.route == kOverhead ? std::vector{Part()} : parts_of(routing.candidates[stint.route])) {
      Usage& its = usage[owner(part.device)];
      its.first = std::min(its.first, stint.start);
      its.last = std::max(its.last, stint.end);
      above_idle[part.device] =
          above_idle[part.device].value_or(0) + stations_[part.device].stated.per_slot * part.slots * stint.busy;
    }
    if (stint.route == kOverhead) continue;
    totals[stint.route].busy += stint.busy;
    totals[stint.route].working += stint.working;
  }

  std::vector<DevicePower> stated;
  stated.reserve(stations_.size());
  for (const Station& station : stations_) stated.push_back(station.stated);
  Reckoning reckoning{account_energy(stated, above_idle, end)};
  for (DeviceEnergy& entry : reckoning.account.devices) {
    const int device = entry.device;
    if (owner(device) != device && usage[owner(device)].shares) {
      const DeviceEnergy& package = reckoning.account.devices.front();
      entry = {.device = device, .basis = package.basis, .meter = package.meter, .within = package.device};
    } else if (owner(device) == device && metered(device)) {
      if (ended) take_last_reading(device, end);
      reckon_by_meter(entry, usage[device], routing, stints, end);
    } else if (stations_[device].confirmed) {
      entry.note = (*power_)[device].problem;
    }
    if (entry.basis != EnergyBasis::modelled) continue;
    const auto watts = [&](const Part& part) {
      return part.device == device ? stated[device].per_slot * part.slots : 0;
    };
    entry.watts = load_by_step(equal_steps(end), stints, weights(routing, watts));
    for (double& step : entry.watts) step = stated[device].idle + std::min(step, *stated[device].most);
  }
  add_up(reckoning.account, *power_);

  reckoning.routes.reserve(totals.size());
  for (int route = 0; route < std::ssize(totals); ++route)
    reckoning.routes.push_back(route_energy(routing.candidates[route], route, totals[route], usage));
  return reckoning;
}

}  // namespace triroute
