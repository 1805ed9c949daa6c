// Pure functions: no device, file, clock or thread, and the same problem always gives the same answer.
#pragma once

#include <vector>

#include "plan/problem.hpp"

namespace triroute::plan {

/// Some of a job's items on one lane. It keeps its slots from `start` to `finish`, and starts as early as the order
/// on those slots and its edges allow.
struct Route {
  int job = 0;
  int option = 0;
  int slot = 0;  ///< the first of the option's `width`
  std::int64_t items = 0;
  double start = 0;
  double finish = 0;
  bool pays_setup = false;
};

struct Figure {
  double value = 0;
  double lower_bound = 0;  ///< no plan that keeps the other target does better; where none keeps it, no plan at all
};

enum class Fit {
  fits,
  infeasible,  ///< proved, by a bound or by a complete search
  not_found,
};

struct Plan {
  Fit fit = Fit::fits;
  /// Each route comes after those that it waits for, on its slots or along its edges.
  /// Where nothing fits, this is the plan that passes its targets by the smallest ratio.
  std::vector<Route> routes;
  Figure time;
  Figure energy;
};

/// Sums of costs are rounded, so a value within a part in a billion of its limit keeps it.
inline bool keeps(double value, std::optional<double> limit) { return !limit || value <= *limit * (1 + 1e-9); }

Plan make_plan(const Problem& problem, Effort effort);

/// A whole run's time and energy.
struct Point {
  double time = 0;
  double energy = 0;
};

/// By job and option: the run, were all that job's items on that option and the other jobs where `plan` has them.
std::vector<std::vector<Point>> alternatives(const Problem& problem, const Plan& plan);

/// Targets that would fit, for a problem whose own do not. Each is reached by a plan.
struct NearestTargets {
  std::optional<Point> keeping_energy;    ///< the fastest plan within the energy budget, if any is
  std::optional<Point> keeping_deadline;  ///< the cheapest plan within the deadline, if any is
  Point fastest;
  Point cheapest;
};
NearestTargets nearest_targets(const Problem& problem, Effort effort);

/// Up to `points` plans, fastest first, none of them both slower and costlier than another. Ignores the targets.
std::vector<Plan> frontier(const Problem& problem, Effort effort, int points);

}  // namespace triroute::plan
