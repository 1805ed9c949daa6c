#include "backends/opencl/kernel/kernel_ability.hpp"

#include "core/text.hpp"

namespace triroute::opencl {

std::vector<SupportEntry> kernel_entries(const Description& /*description*/, const Work* work) {
  std::vector<SupportEntry> entries;
  for (const std::string& name : work != nullptr ? operation_names(*work) : std::vector<std::string>{"kernel"})
    entries.push_back({name, "any", "source"});
  return entries;
}

Support kernel_support(const Description& /*description*/, const Work& work, Precision /*precision*/) {
  return {.implementation = "source:" + join(operation_names(work), ","), .provisional = true};
}

}  // namespace triroute::opencl
