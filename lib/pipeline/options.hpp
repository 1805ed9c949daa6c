#pragma once

#include <optional>
#include <string>

#include "manifest/manifest.hpp"
#include "plan/problem.hpp"

namespace triroute {

inline constexpr int kMostShards = 100'000;

struct GateOptions {
  std::optional<int> repeat;
  int warmup = 0;
  std::optional<std::string> baseline;
  std::optional<std::string> max_regression;
  bool skip_mismatch = false;
  std::optional<std::string> series;  ///< set for each run of a `--repeat`: the file through which they hand on

  bool repeats() const { return repeat || warmup > 0; }
};

/// The command line of `run`, `plan`, `probe` or `merge`.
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
  bool resume = false;
  bool fail_fast = false;
  GateOptions gate;
  std::optional<std::string> record;
  std::optional<std::string> shard;  ///< I/N, as it was typed
  std::optional<int> slurm;
  std::vector<std::string> sbatch;
  std::vector<std::string> shard_folders;  ///< for `merge`, which may leave `manifest` empty
  bool frontier = false;
  bool measure = false;
  double started = 0;  ///< when the process began, by `steady_seconds`
};

}  // namespace triroute
