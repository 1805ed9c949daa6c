// The least time that work can take on a device, and which of the device's limits sets it.
#pragma once

#include "device/description.hpp"
#include "work/work.hpp"

namespace triroute {

enum class Bound { compute, memory, transfer, launch };
template <>
inline constexpr auto kKeywords<Bound> = keywords("compute", "memory", "transfer", "launch");

/// Seconds, with the whole device at work.
struct RooflineTimes {
  double compute = 0;   ///< for each item; it overlaps `memory`
  double memory = 0;    ///< for each item
  double transfer = 0;  ///< for each item, there and back
  double upload = 0;    ///< once, for what stays on the device
  double launch = 0;    ///< once

  double per_item() const;
  /// The largest part of the time for so many items.
  Bound bound(std::int64_t items) const;
};

/// Nothing where the work's demand, or the device's peak in this precision, is not known.
std::optional<RooflineTimes> roofline_times(const Roofline& roofline, const Work& work, Precision precision);

}  // namespace triroute
