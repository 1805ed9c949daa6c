// A runtime's devices, asked of a worker once and then remembered.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "backends/worker/discovery.hpp"
#include "backends/worker/worker_process.hpp"

namespace triroute::worker {

struct Listing {
  std::vector<Description> devices;
  std::vector<Notice> notices;
};

/// The cached listing where it was made under the same `fingerprint`, else a worker's.
/// Throws Error where the worker crashes or hangs, and caches nothing then.
Listing list_devices(const WorkerCommand& command, std::string_view fingerprint, bool refresh);

/// Makes the next `list_devices` ask a worker.
void forget_devices(const WorkerCommand& command);

/// How a proxy names a device to a worker. Unlike a position in a list, it cannot come to mean another device.
std::string identity_of(const Description& description);

}  // namespace triroute::worker
