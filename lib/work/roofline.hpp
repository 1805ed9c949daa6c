#pragma once

#include <map>
#include <optional>

#include "work/precision.hpp"

namespace triroute {

/// A whole device's limits, measured or from a datasheet.
struct Roofline {
  std::map<Precision, double> peak;  ///< operations a second
  double bandwidth = 0;              ///< bytes a second, read plus written, in the device's own memory
  std::optional<double> link;        ///< bytes a second to and from the host; nothing where memory is shared
  double launch = 0;                 ///< seconds to start the least piece of work and see it end
};

/// Operations per element at which compute and memory take the same time.
inline double balance(const Roofline& roofline, Precision precision) {
  return roofline.peak.at(precision) / roofline.bandwidth * element_size(precision);
}

}  // namespace triroute
