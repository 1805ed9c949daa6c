#pragma once

#include <chrono>

namespace triroute {

/// Seconds on a clock that never jumps and that every process on the machine shares.
inline double steady_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace triroute
