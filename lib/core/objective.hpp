#pragma once

#include "core/keywords.hpp"

namespace triroute {

/// What a plan minimises within its limits.
enum class Objective { margin, time, energy };
template <>
inline constexpr auto kKeywords<Objective> = keywords("margin", "time", "energy");

}  // namespace triroute
