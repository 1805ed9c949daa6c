// Each job's decision, with a number beside every route that was not taken.
#pragma once

#include "pipeline/steering.hpp"

namespace triroute {

/// `report` already has its units, limits and predictions.
std::vector<Decision> decisions_of(const Batch& batch, const Outlook& outlook, const PlanReport& report,
                                   Platform::Measure measure);

/// Shapes and support only.
std::vector<Decision> decide_without_a_plan(const Batch& batch);

}  // namespace triroute
