// The accelerators that are plugged in, whether or not any driver serves them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "backends/worker/discovery.hpp"

namespace triroute::worker {

struct PciAccelerator {
  std::string address;
  DeviceClass device_class = DeviceClass::gpu;
  unsigned vendor = 0;
  unsigned model = 0;
  std::string kernel_driver;  ///< empty where none is bound
};

/// The GPUs and NPUs under a sysfs tree, by address. Servers' console adapters and virtual displays are left out.
std::vector<PciAccelerator> scan_pci(const std::string& sysfs);

/// What a runtime tells of a device that it reaches.
struct Reached {
  std::string pci_address;  ///< empty: it stands for any one GPU of its vendor
  unsigned vendor = 0;
};

/// A notice for each of `present` that is not reached. Names come from `pci_ids`, the PCI ID database, where it exists.
std::vector<Notice> unreached_notices(std::vector<PciAccelerator> present, std::span<const Reached> reached,
                                      const std::string& pci_ids = "/usr/share/misc/pci.ids");

}  // namespace triroute::worker
