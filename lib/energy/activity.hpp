// When each route was at work, which is what a device's energy is divided by.
#pragma once

#include <map>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "energy/meter_log.hpp"

namespace triroute {

/// Stands for the run's own work on one core: starting, joining and publishing.
inline constexpr int kOverhead = -1;

/// A stretch of one route's tasks.
struct Stint {
  int route = kOverhead;
  double start = 0;
  double end = 0;
  double busy = 0;     ///< seconds, summed over its lanes
  double working = 0;  ///< of those, what went to items and not to set-up or verification

  double lanes() const { return busy / (end - start); }
};

/// Safe from any thread. Its size follows routes and the logarithm of time, not chunks.
class Activity {
 public:
  /// `task` is unique among those that have begun and not ended.
  void begin(int task, int route, double time);
  void end(int task, double time, double working);

  /// In the order of their starts, with the tasks that are still running cut off at `now`.
  std::vector<Stint> stints(double now) const;

 private:
  mutable std::mutex mutex_;
  std::vector<Stint> stints_;
  std::unordered_map<int, std::size_t> latest_;  ///< by route
  std::map<int, Stint> running_;                 ///< by task
};

/// What a route takes of a device's energy.
struct EnergyShare {
  double joules = 0;
  double working_joules = 0;
  double busy = 0;      ///< its lanes' seconds within the curve
  double presence = 0;  ///< the seconds of the device's idle power that `joules` holds
  double updates = 0;   ///< of the meter while it ran

  EnergyShare& operator+=(const EnergyShare& more);
  /// Whether it ran for long enough. A gauge moves at every reading, however slowly it follows the device.
  bool resolved(double period) const { return updates >= kUpdatesToResolve && busy >= kUpdatesToResolve * period; }
};

/// The share of the device that one busy lane of a route takes; 0 where the route does not touch it.
using RouteWeight = std::function<double(int route)>;

/// Divides each step of the curve among the routes that were at work in it. Where they leave part of a step empty, that
/// part keeps `idle` watts.
std::map<int, EnergyShare> apportion(std::span<const EnergyPoint> curve, std::span<const Stint> stints,
                                     const RouteWeight& weight, double idle);

/// The mean power of the steps in which, and just before which, nothing was at work.
std::optional<double> power_at_rest(std::span<const EnergyPoint> curve, std::span<const Stint> stints,
                                    const RouteWeight& weight);

/// The sum of the busy lanes' weights in each step of the curve, on average.
std::vector<double> load_by_step(std::span<const EnergyPoint> curve, std::span<const Stint> stints,
                                 const RouteWeight& weight);

}  // namespace triroute
