#include "work/command.hpp"

#include <algorithm>

namespace triroute {

bool CommandWork::names(Placeholder placeholder) const {
  return std::ranges::any_of(argv, [&](const Pattern& argument) { return argument.has(placeholder); }) ||
         std::ranges::any_of(env, [&](const auto& variable) { return variable.second.has(placeholder); });
}

}  // namespace triroute
