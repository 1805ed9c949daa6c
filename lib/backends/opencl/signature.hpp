// What a compiler says of a program's kernels. Drivers say it only after compiling source, so it is cached too.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace triroute::opencl {

enum class AddressSpace { by_value, global, constant, local };

struct Parameter {
  std::string name;
  std::string type;  ///< as the driver spells it: "float*", "uint2", "struct point"
  AddressSpace space = AddressSpace::by_value;
  bool is_const = false;  ///< of what a pointer points at
};

/// By kernel name.
using Signatures = std::map<std::string, std::vector<Parameter>>;

}  // namespace triroute::opencl
