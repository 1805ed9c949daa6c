// What looking for a runtime's devices finds.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "device/backend.hpp"
#include "work/job.hpp"

namespace triroute {

/// Something that cannot be used here, and what to do about it.
struct Notice {
  std::string subject;
  std::string problem;
  std::string fix;
};

struct Discovery {
  std::vector<std::unique_ptr<Backend>> backends;
  std::vector<Notice> notices;
};

struct DiscoveryOptions {
  std::string executable;     ///< this binary, which also serves as the worker
  Device cpu;                 ///< what a runtime on the host's processor is shown as running on
  int cores = 1;              ///< the run's budget
  bool refresh = false;       ///< ask the drivers even where their last answer is cached
  std::span<const Job> jobs;  ///< unless `refresh` is set, an optional worker that none of them could use is not asked
};

}  // namespace triroute
