// report.json as a value, which report.html is made from too.
#pragma once

#include <span>

#include "report/json_values.hpp"
#include "report/report.hpp"

namespace triroute {

json_values::Json run_json(const RunReport& report);
json_values::Json planned_routes_json(std::span<const RouteRow> routes);
json_values::Json ran_routes_json(std::span<const RouteRow> routes);

}  // namespace triroute
