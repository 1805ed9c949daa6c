// A simulated machine, as its file describes it. Times and energies are in its `units`.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "manifest/manifest.hpp"
#include "work/roofline.hpp"

namespace triroute {

struct StatedCost {
  double setup = 0;  ///< once for each job and device
  double time = 0;   ///< for each item
  double setup_energy = 0;
  double energy = 0;
  double memory = 0;  ///< bytes that one running item needs
  bool timed = true;  ///< otherwise the route is supported, and its cost is not stated
  int slots = 1;      ///< that one running item takes
  int lanes = 0;      ///< most items at once; 0: as many as the slots allow
  std::string runtime = "sim";
  std::optional<Precision> precision;  ///< nothing: the widest that job and device share
  std::string work;                    ///< the signature of the work that it was measured on; empty: any
};

enum class Effect { lost, hang, corrupt, slow, error };
template <>
inline constexpr auto kKeywords<Effect> = keywords("lost", "hang", "corrupt", "slow", "error");

struct Fault {
  std::string job;  ///< empty: each job
  std::int64_t after_items = 0;
  Effect effect = Effect::error;
  double factor = 1;
  std::optional<std::int64_t> count;  ///< items that fail or are corrupt; by default one fails, and all are corrupt
  std::string runtime;                ///< empty: the whole device
};

struct MachineDevice {
  std::string id;
  std::string name;
  DeviceClass device_class = DeviceClass::cpu;
  int slots = 1;
  double memory = 0;  ///< bytes; 0: no limit
  double idle_power = 0;
  std::optional<double> active_power;
  bool energy_known = true;
  std::unordered_map<std::string, std::vector<StatedCost>> costs;  ///< by job
  std::optional<Roofline> datasheet;                               ///< for the jobs that `costs` leaves out
  std::map<std::string, std::vector<std::string>> operators;       ///< by runtime, or for all under ""; absent: any
  std::vector<Precision> precisions;                               ///< empty: any
  std::vector<Fault> faults;
};

struct Machine {
  Units units;
  double join = 0;
  std::vector<MachineDevice> devices;
  std::map<std::pair<std::string, std::string>, double> transfers;  ///< by the two jobs
};

/// Throws Invalid. Given a manifest, every job that the file names has to be one of its own.
Machine read_machine(const std::string& path, const Manifest* manifest);

}  // namespace triroute
