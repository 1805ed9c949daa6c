#pragma once

#include "device/backend.hpp"

namespace triroute::opencl {

std::vector<SupportEntry> pixel_entries(const Description& description, const Work* work);
Support pixel_support(const Description& description, const Work& work, Precision precision);

}  // namespace triroute::opencl
