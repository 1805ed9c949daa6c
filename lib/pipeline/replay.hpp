#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "pipeline/options.hpp"

namespace triroute {

/// Reads a fixture's `args` as the options of `run`. Throws Invalid.
using ArgumentParser = std::function<Options(std::vector<std::string> arguments)>;

/// The command line of `replay`.
struct ReplayOptions {
  std::vector<std::string> paths;
  std::optional<std::string> out;
  bool update = false;
  bool json = false;
  ArgumentParser parse;
};

struct Replay {
  std::string fixture;
  std::vector<std::string> differences;  ///< none: it matches
  std::vector<std::string> reasons;      ///< the planner's, for the jobs whose routes differ
  bool updated = false;
  double seconds = 0;

  bool passed() const { return differences.empty() || updated; }
};

/// The fixtures that files and folders name, in order, each once. Throws Invalid where there is none.
std::vector<std::string> find_fixtures(std::span<const std::string> paths);

/// Runs one, into `out` or else a temporary folder. Throws Invalid where the fixture itself is not well formed.
Replay replay(const std::string& fixture, const ReplayOptions& options, const std::optional<std::string>& out);

int replay_command(const ReplayOptions& options);

}  // namespace triroute
