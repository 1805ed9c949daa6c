// Which meter is a device's. Devices are matched by PCI address or UUID, and nothing here starts a driver.
#pragma once

#include <span>
#include <string>

#include "device/description.hpp"
#include "energy/meter.hpp"

namespace triroute {

Meter find_cpu_meter(const std::string& sysfs);

/// `executable` serves as NVML's worker.
Meter find_accelerator_meter(const Device& device, std::span<const Device> all, const std::string& sysfs,
                             const std::string& executable);

/// Whether the CPU's meter, if it has one, takes in this accelerator too.
bool shares_cpu_package(const Device& device, const std::string& sysfs);

}  // namespace triroute
