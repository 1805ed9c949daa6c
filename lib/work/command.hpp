#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "work/pattern.hpp"

namespace triroute {

enum class DeviceClass { cpu, gpu, npu };
template <>
inline constexpr auto kKeywords<DeviceClass> = keywords("cpu", "gpu", "npu");

struct CommandWork {
  std::vector<Pattern> argv;
  std::vector<std::pair<std::string, Pattern>> env;
  std::string cwd;         ///< absolute
  int cores = 1;           ///< that one process holds
  int parallel = 0;        ///< most processes at once; 0: as many as the cores allow
  std::int64_t batch = 0;  ///< items for one process; 0: one, and no list file
  std::optional<DeviceClass> uses;
  bool check = false;

  /// Whether an argument or a variable has this placeholder.
  bool names(Placeholder placeholder) const;
};

}  // namespace triroute
