#pragma once

#include <optional>
#include <string>

#include "manifest/manifest.hpp"
#include "plan/problem.hpp"

namespace triroute {

/// The command line of `run`, `plan` or `probe`.
struct Options {
  std::string manifest;
  Overrides overrides;
  std::optional<std::string> out;
  std::optional<std::string> machine;
  std::optional<int> cores;
  std::optional<std::string> memory;
  plan::Effort effort = plan::Effort::normal;
  bool json = false;
  bool force = false;
  bool frontier = false;
  bool measure = false;
  double started = 0;  ///< when the process began, by `steady_seconds`
};

}  // namespace triroute
