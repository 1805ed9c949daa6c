#include "backends/registry.hpp"

#include <algorithm>

#include "backends/cublas/discover.hpp"
#include "backends/host/host_backend.hpp"
#include "backends/onednn/onednn_backend.hpp"
#include "backends/opencl/inventory.hpp"
#include "backends/opencl/opencl_worker.hpp"
#include "backends/openvino/discover.hpp"
#include "backends/worker/pci.hpp"
#include "io/surroundings.hpp"

namespace triroute {
namespace {

void append(Discovery& all, Discovery more) {
  std::ranges::move(more.backends, std::back_inserter(all.backends));
  std::ranges::move(more.notices, std::back_inserter(all.notices));
}

}  // namespace

std::vector<std::unique_ptr<Backend>> host_backends(const Device& cpu) {
  std::vector<std::unique_ptr<Backend>> backends;
  backends.push_back(make_host_backend(cpu));
  backends.push_back(make_onednn_backend(cpu));
  return backends;
}

Discovery driver_backends(const DiscoveryOptions& options) {
  const std::vector<worker::PciAccelerator> present = worker::scan_pci(sysfs_root());
  const auto has = [&](unsigned vendor, DeviceClass device_class) {
    return std::ranges::any_of(present, [&](const worker::PciAccelerator& found) {
      return found.vendor == vendor && found.device_class == device_class;
    });
  };

  Discovery all = discover_opencl(options);
  append(all, discover_openvino(options, has(worker::kIntel, DeviceClass::npu)));
  // A card that only cuBLAS reaches keeps its notice, since all other work needs OpenCL.
  std::vector<worker::Reached> reached;
  std::vector<Device> gpus;
  for (const auto& backend : all.backends) {
    const Device& device = backend->describe().device;
    if (device.device_class == DeviceClass::npu)
      reached.push_back({device.pci_address, worker::kIntel, DeviceClass::npu});
    if (device.device_class != DeviceClass::gpu || backend->describe().runtime != opencl::kRuntime) continue;
    reached.push_back({device.pci_address, opencl::vendor_of(backend->describe())});
    gpus.push_back(device);
  }
  append(all, {.notices = worker::unreached_notices(present, reached)});
  append(all, discover_cublas(options, gpus, has(worker::kNvidia, DeviceClass::gpu)));
  return all;
}

}  // namespace triroute
