// Judges a plan by the model's rules alone. Shares no code with the planner.
#pragma once

#include <string>

#include "plan/planner.hpp"

namespace triroute::plan::testing {

/// The first rule that the plan breaks, or nothing.
std::string fault_in(const Problem& problem, const Plan& plan);

/// Runs the routes chunk by chunk, each as early as it can.
Point replay(const Problem& problem, const std::vector<Route>& routes);

/// What the problem's objective minimises, among plans that fit.
double objective_of(const Problem& problem, Point point);
/// The larger ratio of a figure to its limit.
double ratio_of(const Problem& problem, Point point);
bool fits(const Problem& problem, Point point);

inline Point point_of(const Plan& plan) { return {plan.time.value, plan.energy.value}; }
inline bool at_most(double value, double limit) { return value <= limit * (1 + 1e-7) + 1e-9; }
inline bool same(double a, double b) { return at_most(a, b) && at_most(b, a); }

}  // namespace triroute::plan::testing
