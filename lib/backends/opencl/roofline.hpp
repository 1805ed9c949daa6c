#pragma once

#include <span>

#include "backends/opencl/unit.hpp"
#include "device/description.hpp"

namespace triroute::opencl {

Roofline measure_roofline(const Unit& unit, std::span<const Precision> precisions);

}  // namespace triroute::opencl
