#pragma once

#include <string>

#include "core/tensor.hpp"

namespace triroute::opencl {

/// As OpenCL C spells it: "float", "uint4". A bool is stored as a uchar.
inline std::string opencl_name(DType element, std::size_t length = 1) {
  static constexpr auto kScalars =
      keywords("half", "float", "double", "char", "short", "int", "long", "uchar", "ushort", "uint", "ulong", "uchar");
  static_assert(kScalars.size() == kKeywords<DType>.size());
  return std::string(kScalars[static_cast<std::size_t>(element)]) + (length == 1 ? "" : std::to_string(length));
}

}  // namespace triroute::opencl
