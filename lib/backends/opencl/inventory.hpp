// From the devices that OpenCL lists, called units here, to the processors that triroute routes to.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "device/description.hpp"

namespace triroute::opencl {

inline constexpr std::string_view kRuntime = "opencl";
inline constexpr std::string_view kPoclPlatform = "Portable Computing Language";

/// What a driver says of one of its devices.
struct UnitFacts {
  std::string platform;
  std::string driver;  ///< its version
  Device device;       ///< with no id yet
  unsigned vendor = 0;
  int compute_units = 1;
  std::int64_t largest_buffer = 0;
  std::vector<Precision> precisions;
  std::vector<Property> limits;
};

struct Processor {
  Description description;
  std::vector<std::size_t> units;  ///< positions in the list of units
};

/// All units of the CPU are one processor. GPUs follow, numbered by PCI address whatever order their drivers come in;
/// a card that several platforms reach appears once, under its maker's own driver.
std::vector<Processor> arrange(std::span<const UnitFacts> units);

/// These are of a processor's first unit.
unsigned vendor_of(const Description& description);
int compute_units_of(const Description& description);

/// These hold for all of its units.
std::size_t least_limit(const Description& description, std::string_view name);
std::size_t largest_buffer_of(const Description& description);

}  // namespace triroute::opencl
