// Users keep reports as baselines, so keys may be added here, but none may change its name or its meaning.
#pragma once

#include "report/gate.hpp"
#include "report/json_values.hpp"

namespace triroute {

/// Adds `repeat`, `warmup`, `samples` and `baseline` to a report.
void add_gate(json_values::Object& root, const Gate& gate);

}  // namespace triroute
