// Whether a report holds all that a fixture expects of it.
#pragma once

#include "report/json_values.hpp"

namespace triroute {

struct Match {
  std::vector<std::string> differences;  ///< none: it does
  json_values::Json updated;             ///< the same keys, with the values that were found
};

/// Each element of a wanted list has to match one of its own, in any order. An empty list matches only an empty one.
Match match(const json_values::Json& wanted, const json_values::Json& found, const std::string& path);

}  // namespace triroute
