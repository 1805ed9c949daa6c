// The kernel's meters. Each function only looks at which files are there and may be read.
#pragma once

#include <string>

#include "energy/meter.hpp"

namespace triroute::meters {

/// Opens the file anew each time, so that one which has gone is noticed. Throws Error.
std::uint64_t read_count(const std::string& path);

MeterChannel file_channel(std::string name, const std::string& path, double unit = 1e-6);

/// Nothing where this process may read the file.
std::optional<Meter> unreadable(const std::string& path, const std::string& files_to_open_up);

enum class RaplPart { processor, graphics };

// These give nothing where the machine has no such meter, and a problem where it has one that cannot be read.
std::optional<Meter> powercap_meter(const std::string& sysfs, RaplPart part);
std::optional<Meter> perf_meter(const std::string& sysfs, RaplPart part);
std::optional<Meter> jetson_meter(const std::string& sysfs);
std::optional<Meter> npu_telemetry_meter(const std::string& sysfs);
/// `folder` is the device's own, on the PCI bus.
std::optional<Meter> hwmon_meter(const std::string& folder);

/// Whether that device is the graphics of an AMD APU, whose meter takes in the CPU.
bool is_apu(const std::string& folder);

}  // namespace triroute::meters
