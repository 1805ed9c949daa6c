// The files of opencl/, which the build puts into the binary.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace triroute::opencl {

/// The named files one after another, marked so that the compiler's messages give each one's name and line.
std::string embedded_source(std::initializer_list<std::string_view> names);

}  // namespace triroute::opencl
