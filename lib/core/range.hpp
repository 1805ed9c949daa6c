#pragma once

#include <cstdint>

namespace triroute {

/// Neighbouring items of one job.
struct Range {
  std::int64_t first = 0;
  std::int64_t count = 0;

  std::int64_t end() const { return first + count; }
  bool operator==(const Range&) const = default;
};

constexpr std::int64_t divide_up(std::int64_t count, std::int64_t parts) { return (count + parts - 1) / parts; }

}  // namespace triroute
