#pragma once

#include "backends/opencl/query.hpp"
#include "backends/opencl/unit.hpp"

namespace triroute::opencl {

inline Unit first_unit() { return Unit(survey_drivers().handles.at(0)); }

}  // namespace triroute::opencl
