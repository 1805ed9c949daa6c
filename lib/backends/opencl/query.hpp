// Asking the installed drivers what they have.
#pragma once

#include <vector>

#include "backends/opencl/api.hpp"
#include "backends/opencl/inventory.hpp"
#include "backends/worker/discovery.hpp"

namespace triroute::opencl {

struct Survey {
  std::vector<cl::Device> handles;
  std::vector<UnitFacts> units;  ///< one for each handle
  std::vector<Notice> notices;   ///< for each platform or device that cannot be used
};

Survey survey_drivers();

}  // namespace triroute::opencl
