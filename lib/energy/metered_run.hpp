// From a meter's log to the energy of a whole run, which begins before the first reading and ends between two.
#pragma once

#include "energy/meter_log.hpp"

namespace triroute {

struct MeteredRun {
  std::vector<EnergyPoint> curve;  ///< from time 0 to the end
  double uncertainty = 0;
  double unseen = 0;  ///< seconds before its first reading and after its last, whose energy is estimated
  std::string fault;  ///< why there is no figure

  double joules() const { return curve.back().joules; }
};

/// Seconds since the run began.
struct RunTimes {
  double first_use = 0;  ///< these two of the device
  double last_use = 0;
  double end = 0;
  double now = 0;
};

MeteredRun metered_run(const MeterLog& log, const RunTimes& times);

/// By interpolation; level outside the curve.
double joules_at(std::span<const EnergyPoint> curve, double time);

}  // namespace triroute
