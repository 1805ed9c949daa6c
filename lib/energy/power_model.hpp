// A device's energy as idle power over the whole run, plus more for each slot that is busy; and the rules of the total.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "device/candidates.hpp"
#include "energy/account.hpp"
#include "manifest/machine.hpp"

namespace triroute {

struct DevicePower {
  EnergyBasis basis = EnergyBasis::unavailable;
  double idle = 0;
  double per_slot = 0;          ///< above idle, for each slot that is busy
  std::optional<double> most;   ///< above idle, however many lanes compete for it
  bool always_on = false;       ///< counted even where it gets no work
  bool counted = true;          ///< `energy_devices` does not leave it out
  bool may_be_modelled = true;  ///< by `power`, which a simulated machine does not heed
  bool learning = false;        ///< its meter has yet to show what it draws, so the watts above mean nothing
  int within = -1;              ///< the device whose meter covers this one too
  std::string problem;          ///< why it is not measured
  std::string fix;              ///< what would have it measured, if anything
};

/// What `probe` tells of a device's meter.
struct MeterStatus {
  std::optional<MeterFacts> meter;
  std::optional<double> resolution;  ///< joules in a counter's one count
  std::optional<double> idle;
  std::optional<bool> ecc;
  std::optional<bool> mig;
};

/// `all_cores` are those that the CPU's active power stands for, however many the run is told to use.
std::vector<DevicePower> modelled_power(std::span<const Device> devices, const Manifest& manifest, int all_cores);
std::vector<DevicePower> simulated_power(std::span<const Device> devices, const Machine& machine,
                                         const Targets& targets);

/// The accelerator that a candidate runs on or holds; else the CPU.
inline int accelerator_of(const Candidate& candidate) {
  return candidate.holds >= 0 ? candidate.holds : candidate.device;
}

/// Whether a target or the objective rests on energy.
bool needs_energy(const Targets& targets);

/// Why the run's energy cannot be checked as the targets ask, with the fix; empty where it can.
std::string energy_obstacle(std::span<const Device> devices, std::span<const DevicePower> power,
                            const Targets& targets);

/// Why a run in which energy counts cannot use this device, with the fix; empty where it can.
std::string energy_bar(int device, std::span<const Device> devices, std::span<const DevicePower> power,
                       const Targets& targets);

/// A `power` block to paste, for the devices that have none.
std::string power_block(std::span<const Device> devices, std::span<const DevicePower> power);

/// `above_idle` is each device's energy for its work, and nothing where it got none.
EnergyAccount account_energy(std::span<const DevicePower> power, std::span<const std::optional<double>> above_idle,
                             double time);

/// Sets the total, its basis and its uncertainty from the devices' figures.
void add_up(EnergyAccount& account, std::span<const DevicePower> power);

/// What one candidate's tasks drew, on every device that they draw on.
struct RouteEnergy {
  EnergyBasis basis = EnergyBasis::unavailable;
  double total = 0;
  double working = 0;    ///< without set-up and verification
  bool resolved = true;  ///< false: it ran too briefly for its meter, and has only a share of a longer stretch
};

struct Reckoning {
  EnergyAccount account;
  std::vector<RouteEnergy> routes;  ///< by candidate
};

}  // namespace triroute
