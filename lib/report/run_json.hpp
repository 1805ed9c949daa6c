// The parts of report.json, which report.html is made from too.
#pragma once

#include <span>

#include "report/json_values.hpp"
#include "report/report.hpp"

namespace triroute {

/// With `routes` and `decisions`, which may be very long, left empty.
json_values::Json run_outline_json(const RunReport& report);
json_values::Json decision_json(const Decision& decision, const PlanReport& plan);
json_values::Json planned_routes_json(std::span<const RouteRow> routes);
json_values::Json ran_routes_json(std::span<const RouteRow> routes);

}  // namespace triroute
