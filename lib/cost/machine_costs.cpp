#include "cost/machine_costs.hpp"

#include <algorithm>
#include <cmath>

#include "core/hash.hpp"
#include "cost/roofline_times.hpp"

namespace triroute {
namespace {

double power_above_idle(const MachineDevice& device) {
  return device.active_power.value_or(device.idle_power) - device.idle_power;
}

Cost from_entry(const StatedCost& stated, const Work& work) {
  if (!stated.work.empty() && stated.work != to_hex(work_hash(work))) return {};
  return {.evidence = Evidence::machine_file,
          .setup = stated.setup,
          .time = stated.time,
          .setup_energy = stated.setup_energy,
          .energy = stated.energy};
}

/// An entry may say only that the route is supported.
const StatedCost* timed_cost(const MachineRoute& route, const Work& work) {
  const StatedCost* stated = stated_cost(route, work);
  return stated != nullptr && stated->timed ? stated : nullptr;
}

Cost own_cost(const MachineRoute& route, const Work& work, const Units& units) {
  if (const StatedCost* stated = timed_cost(route, work)) return from_entry(*stated, work);
  const MachineDevice& device = route.device;
  const double share = static_cast<double>(slots_needed(route, work)) / device.slots;
  Cost cost;
  if (const auto times = device.datasheet ? roofline_times(*device.datasheet, work, route.precision) : std::nullopt) {
    const double second = *convert({1, "s"}, units.time);
    cost = {.evidence = Evidence::datasheet,
            .setup = (times->launch + times->upload) * second,
            .time = times->per_item() * second / share,
            .transfer = times->transfer * second / share};
  } else if (work.estimate) {
    cost = {.evidence = Evidence::estimate, .time = *work.estimate};
  }
  cost.setup_energy = cost.setup * share * power_above_idle(device);
  cost.energy = cost.time * share * power_above_idle(device);
  return cost;
}

}  // namespace

const StatedCost* stated_cost(const MachineRoute& route, const Work& work) {
  const auto entries = route.device.costs.find(work.job);
  if (entries == route.device.costs.end()) return nullptr;
  const StatedCost* general = nullptr;
  for (const StatedCost& entry : entries->second) {
    if (entry.runtime != route.runtime) continue;
    if (entry.precision == route.precision) return &entry;
    if (!entry.precision) general = &entry;
  }
  return general;
}

int slots_needed(const MachineRoute& route, const Work& work) {
  const auto* command = std::get_if<CommandWork>(&work.action);
  double slots = command != nullptr ? command->cores : 1;
  if (route.device.memory > 0) {
    slots = std::max(slots, std::ceil(memory_needed(route, work) / route.device.memory * route.device.slots));
  }
  return static_cast<int>(std::min(slots, 1e9));
}

double memory_needed(const MachineRoute& route, const Work& work) {
  if (const StatedCost* stated = stated_cost(route, work); stated != nullptr && stated->memory > 0)
    return stated->memory;
  return work.input_bytes() + work.result_bytes() + (work.demand ? work.demand->resident_bytes : 0);
}

Cost machine_cost(const MachineRoute& route, const Work& work, const Units& units) {
  Cost cost = own_cost(route, work, units);
  if (route.held == nullptr) return cost;
  // The held device's own entry adds its energy, and its time where that is the longer. Without one it draws its
  // active power for as long as it is held.
  Cost held{.setup_energy = cost.setup * power_above_idle(*route.held),
            .energy = cost.time * power_above_idle(*route.held)};
  if (const StatedCost* stated = timed_cost({*route.held, route.runtime, route.precision}, work)) {
    held = from_entry(*stated, work);
    if (!held.known()) return {};
    cost.evidence = held.evidence;
  }
  cost.setup = std::max(cost.setup, held.setup);
  cost.time = std::max(cost.time, held.time);
  cost.setup_energy += held.setup_energy;
  cost.energy += held.energy;
  const double total = cost.setup_energy + cost.energy * work.items;
  cost.companion_share = total > 0 ? (held.setup_energy + held.energy * work.items) / total : 0;
  return cost;
}

}  // namespace triroute
