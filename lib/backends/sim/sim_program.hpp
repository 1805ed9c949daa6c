#pragma once

#include "cost/cost.hpp"
#include "device/backend.hpp"
#include "manifest/machine.hpp"

namespace triroute {

/// How one job behaves on one simulated device.
struct Script {
  std::string device;
  Cost cost;
  std::vector<Fault> faults;
  double item_timeout = 0;
  std::shared_ptr<bool> lost;          ///< shared by all that runs on the device
  std::shared_ptr<bool> runtime_lost;  ///< shared by the job's precisions on this runtime
};

/// `computing` does the real work; an abstract job has none. Lanes run one after another, on a virtual clock.
std::unique_ptr<Program> make_sim_program(Script script, std::unique_ptr<Program> computing);

}  // namespace triroute
