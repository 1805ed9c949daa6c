// OpenCL as the rest of triroute sees it: drivers are loaded only in workers.
#pragma once

#include <string_view>

#include "backends/worker/discovery.hpp"

namespace triroute {

/// As the first argument, asks the binary to call `serve_opencl_worker` and nothing else.
inline constexpr std::string_view kOpenclWorkerArgument = "__opencl-worker";

/// A back end for each processor that OpenCL reaches. A missing or broken driver is a notice, not a failure.
Discovery discover_opencl(const DiscoveryOptions& options);

/// The whole life of a worker. Returns its exit status.
int serve_opencl_worker();

}  // namespace triroute
