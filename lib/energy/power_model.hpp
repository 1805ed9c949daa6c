// Energy from stated power: idle over the whole run, plus active minus idle over a device's busy share.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "device/description.hpp"
#include "energy/account.hpp"
#include "manifest/machine.hpp"

namespace triroute {

struct DevicePower {
  EnergyBasis basis = EnergyBasis::unavailable;
  double idle = 0;
  double per_slot = 0;         ///< above idle, for each slot that is busy
  std::optional<double> most;  ///< above idle, however many lanes compete for it
  bool always_on = false;      ///< counted even where it gets no work
  bool counted = true;         ///< `energy_devices` does not leave it out
  bool learning = false;       ///< its meter has yet to show what it draws, so the watts above mean nothing
  int within = -1;             ///< the device whose meter covers this one too
};

/// `all_cores` are those that the CPU's active power stands for, however many the run is told to use.
std::vector<DevicePower> modelled_power(std::span<const Device> devices, const Manifest& manifest, int all_cores);
std::vector<DevicePower> simulated_power(std::span<const Device> devices, const Machine& machine,
                                         const Targets& targets);

/// Whether a target or the objective rests on energy.
bool needs_energy(const Targets& targets);

/// Why the run's energy cannot be checked as the targets ask, with the fix; empty where it can.
std::string energy_obstacle(std::span<const Device> devices, std::span<const DevicePower> power,
                            const Targets& targets);

/// A `power` block to paste, for the devices that have none.
std::string power_block(std::span<const Device> devices, std::span<const DevicePower> power);

/// `above_idle` is each device's energy for its work, and nothing where it got none.
EnergyAccount account_energy(std::span<const DevicePower> power, std::span<const std::optional<double>> above_idle,
                             double time);

}  // namespace triroute
