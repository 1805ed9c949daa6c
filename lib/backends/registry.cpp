#include "backends/registry.hpp"

#include "backends/host/host_backend.hpp"
#include "backends/onednn/onednn_backend.hpp"
#include "backends/opencl/opencl_worker.hpp"

namespace triroute {

std::vector<std::unique_ptr<Backend>> host_backends(const Device& cpu) {
  std::vector<std::unique_ptr<Backend>> backends;
  backends.push_back(make_host_backend(cpu));
  backends.push_back(make_onednn_backend(cpu));
  return backends;
}

Discovery driver_backends(const DiscoveryOptions& options) { return discover_opencl(options); }

}  // namespace triroute
