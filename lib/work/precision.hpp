#pragma once

#include <array>

#include "core/keywords.hpp"

namespace triroute {

/// The arithmetic that a route runs in, widest first.
enum class Precision { f64, f32, tf32, bf16, f16, i8 };
template <>
inline constexpr auto kKeywords<Precision> = keywords("f64", "f32", "tf32", "bf16", "f16", "i8");

inline int element_size(Precision precision) { return std::array{8, 4, 4, 2, 2, 1}[static_cast<int>(precision)]; }

}  // namespace triroute
