// What can be said of a user's kernel without a driver: little, so its compiler has the last word.
#pragma once

#include "device/backend.hpp"

namespace triroute::opencl {

std::vector<SupportEntry> kernel_entries(const Description& description, const Work* work);
Support kernel_support(const Description& description, const Work& work, Precision precision);

}  // namespace triroute::opencl
