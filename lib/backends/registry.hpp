#pragma once

#include "backends/worker/discovery.hpp"

namespace triroute {

/// The back ends that run in this process, on `cpu`. Between them they are the reference route.
std::vector<std::unique_ptr<Backend>> host_backends(const Device& cpu);

/// The back ends that live in workers, and what stands in the way of others.
Discovery driver_backends(const DiscoveryOptions& options);

}  // namespace triroute
