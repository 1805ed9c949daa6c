// The accelerators that are plugged in, whether or not any driver serves them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "backends/worker/discovery.hpp"

namespace triroute::worker {

inline constexpr unsigned kNvidia = 0x10de, kIntel = 0x8086, kAmdGraphics = 0x1002, kAmd = 0x1022;

/// The one spelling of each, by which runtimes recognise each other's devices.
std::string pci_address(unsigned domain, unsigned bus, unsigned slot, unsigned function);
/// As CUDA_VISIBLE_DEVICES takes it. Empty for one of zeros.
std::string card_uuid(std::span<const std::byte> bytes, std::string_view card_name);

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
  std::string pci_address;  ///< empty: it stands for any one of its vendor and class
  unsigned vendor = 0;
  DeviceClass device_class = DeviceClass::gpu;
};

/// A notice for each of `present` that is not reached. Names come from `pci_ids`, the PCI ID database, where it exists.
std::vector<Notice> unreached_notices(std::vector<PciAccelerator> present, std::span<const Reached> reached,
                                      const std::string& pci_ids = "/usr/share/misc/pci.ids");

}  // namespace triroute::worker
