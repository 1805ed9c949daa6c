#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "pipeline/options.hpp"

namespace triroute {

struct Replay {
  std::string fixture;
  std::vector<std::string> differences;  ///< none: it matches
};

/// Reads a fixture's `args` as the options of `run`. Throws Invalid.
using ArgumentParser = std::function<Options(std::vector<std::string> arguments)>;

/// The fixtures that files and folders name, in order. Throws Invalid where there is none.
std::vector<std::string> find_fixtures(std::span<const std::string> paths);

/// Runs one in a temporary folder. Throws Invalid where the fixture itself is not well formed.
Replay replay(const std::string& fixture, const ArgumentParser& parse);

std::string to_json(std::span<const Replay> replays);

}  // namespace triroute
