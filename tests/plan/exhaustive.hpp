// Tries every plan. Shares no code with the planner.
#pragma once

#include <vector>

#include "plan/planner.hpp"

namespace triroute::plan::testing {

/// The time and energy of every plan that no other matches in both, for jobs of one item.
std::vector<Point> every_best_whole(const Problem& problem);

/// The same for jobs of a few items on options of width 1, taken in their own order and divided in every way.
std::vector<Point> every_best_divided(const Problem& problem);

}  // namespace triroute::plan::testing
