// A run's energy, as plain values that every format prints. Nothing means unknown, which is never zero.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/keywords.hpp"

namespace triroute {

/// `mixed`: part is measured and part is not. `apportioned`: a route's or a job's share of a measured total.
enum class EnergyBasis { unavailable, modelled, simulated, measured, mixed, apportioned };
template <>
inline constexpr auto kKeywords<EnergyBasis> =
    keywords("unavailable", "modelled", "simulated", "measured", "mixed", "apportioned");

/// The basis of a sum of two figures.
constexpr EnergyBasis combined(EnergyBasis a, EnergyBasis b) {
  if (a == EnergyBasis::unavailable || b == EnergyBasis::unavailable) return EnergyBasis::unavailable;
  return a == b ? a : EnergyBasis::mixed;
}

struct MeterFacts {
  std::string name;   ///< "RAPL (powercap)", "NVML"
  std::string scope;  ///< what it covers: "package-0 + dram", "the whole card"
  double period = 0;  ///< seconds between its updates
};

struct DeviceEnergy {
  int device = 0;
  EnergyBasis basis = EnergyBasis::unavailable;
  std::optional<double> value;      ///< nothing also where it is `within` another's
  std::optional<MeterFacts> meter;  ///< where the figure rests on one
  std::optional<int> within;        ///< the device whose meter covers this one too, and whose value holds both
  double uncertainty = 0;           ///< the most that the stretches which the meter did not see could add
  std::string note;                 ///< why it is not simply measured, where there is a meter
  std::vector<double> watts;        ///< as metered, in equal steps over the run; for the trace
};

/// What a job's `energy_per_item` target is held against. It leaves out set-up and verification.
struct JobEnergy {
  EnergyBasis basis = EnergyBasis::unavailable;
  std::optional<double> per_item;
  std::string obstacle;  ///< why no target may pass on it; never empty where `per_item` is unknown
};

struct EnergyAccount {
  EnergyBasis basis = EnergyBasis::unavailable;
  std::optional<double> total;  ///< nothing where any device that it covers has no figure
  std::vector<DeviceEnergy> devices;
  double uncertainty = 0;       ///< a target is kept only where `total` and this together keep it
  std::string obstacle;         ///< why no target may pass on it: it is unknown, or not of the basis that was demanded
  std::vector<JobEnergy> jobs;  ///< in the manifest's order; empty where nothing ran
};

}  // namespace triroute
