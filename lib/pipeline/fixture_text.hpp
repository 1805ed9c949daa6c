// Writing the files of a fixture, which people read and review.
#pragma once

#include "report/json_values.hpp"

namespace triroute {

inline constexpr std::string_view kFixtureSuffix = ".fixture.json";

/// With whatever fits on one line kept there, so that a route or a cost is a line of a diff.
std::string laid_out(const json_values::Json& value, std::size_t indent = 0);

/// An `expect` for the run that wrote `report`: its exit, totals, checks and routes.
json_values::Json usual_expectation(const json_values::Json& report);

/// The text of a well-formed fixture with another `expect`. The rest stays as it was typed, comments included.
std::string with_expectation(const std::string& fixture, const json_values::Json& expect);

}  // namespace triroute
