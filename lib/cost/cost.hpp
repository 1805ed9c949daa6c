#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/keywords.hpp"

namespace triroute {

/// Where a figure came from.
enum class Evidence { none, estimate, datasheet, machine_file, profile, this_run };
template <>
inline constexpr auto kKeywords<Evidence> =
    keywords("none", "estimate", "datasheet", "machine file", "profile", "this run");

/// "measured", "modelled", "simulated" or "unknown".
constexpr std::string_view basis_of(Evidence evidence) {
  return keywords("unknown", "modelled", "modelled", "simulated", "measured", "measured")[static_cast<int>(evidence)];
}

/// What one job costs on one route. The numbers mean nothing without evidence.
struct Cost {
  Evidence evidence = Evidence::none;
  double setup = 0;  ///< once
  double time = 0;   ///< for one item on one lane, with the three parts below
  double read = 0;
  double transfer = 0;
  double write = 0;
  double setup_energy = 0;
  double energy = 0;           ///< for one item, above idle
  double companion_share = 0;  ///< of the energy, drawn by the accelerator that it holds or the core that feeds it
  Evidence energy_evidence = Evidence::none;  ///< of the power behind these three

  std::int64_t samples = 0;           ///< chunks that were timed
  double spread = 0;                  ///< their standard deviation, as a share of `time`
  std::optional<double> first_setup;  ///< the set-up when nothing was compiled or cached yet

  bool known() const { return evidence != Evidence::none; }
  bool energy_known() const { return energy_evidence != Evidence::none; }
};

}  // namespace triroute
