// What a machine file says that work costs. The planner and the simulated back end both ask here.
#pragma once

#include "cost/cost.hpp"
#include "manifest/machine.hpp"

namespace triroute {

struct MachineRoute {
  const MachineDevice& device;
  std::string_view runtime;
  Precision precision;
  const MachineDevice* held = nullptr;  ///< by a command that `uses` it
};

/// The entry of the device's `costs` for this job, runtime and precision, if it has one.
const StatedCost* stated_cost(const MachineRoute& route, const Work& work);

/// Bytes of the device's memory, for one running item.
double memory_needed(const MachineRoute& route, const Work& work);

/// The slots that one running item takes: a command's cores, or as many as its share of the device's memory.
int slots_needed(const MachineRoute& route, const Work& work);

/// From `costs`, else the datasheet, else the job's estimate.
Cost machine_cost(const MachineRoute& route, const Work& work, const Units& units);

}  // namespace triroute
