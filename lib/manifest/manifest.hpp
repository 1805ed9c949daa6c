// JSON in, validated jobs out. No input is opened here.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/objective.hpp"
#include "work/job.hpp"

namespace triroute {

/// In watts, for the whole device.
struct Power {
  double idle = 0;
  double active = 0;
};
/// By device or by class.
using PowerTable = std::map<std::string, Placed<Power>>;

struct Targets {
  std::optional<Placed<Quantity>> deadline;
  std::optional<Placed<Quantity>> energy;
  Objective objective = Objective::margin;
  std::int64_t max_failed = 0;
  std::vector<Selector> energy_devices;  ///< empty: the CPU, and each device that gets work
  bool measured_energy = false;          ///< a model will not do
  bool modelled_energy = false;          ///< meters are not to be read
  bool per_item_energy = false;          ///< some job has an `energy_per_item` target
};

struct Manifest {
  std::string name;
  std::string folder;  ///< absolute
  Targets targets;
  PowerTable power;
  std::vector<Job> jobs;
  std::vector<Job> left_out;  ///< by `--job`; only their ids and outputs still mean anything
};

/// What the command line changes, as it was typed.
struct Overrides {
  std::optional<std::string> deadline;
  std::optional<std::string> energy;
  std::optional<std::string> objective;
  std::optional<std::string> power_file;
  std::vector<std::string> vars;  ///< VAR=VALUE
  std::vector<std::string> pins;  ///< JOB=SELECTOR
  std::vector<std::string> jobs;
};

/// Throws Invalid.
Manifest read_manifest(const std::string& path, const Overrides& overrides);

/// The file may hold the block itself, or `{"power": block}` as it would stand in a manifest. Throws Invalid.
PowerTable read_power_file(const std::string& path);

/// A quantity in the machine's `unit`. Throws Invalid where it does not convert.
double in_unit(const Placed<Quantity>& quantity, std::string_view unit);

}  // namespace triroute
