// What dividing a run among machines adds to its report.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/error.hpp"

namespace triroute {

/// Part `index`, from 0, of `count`.
struct Shard {
  int index = 0;
  int count = 1;

  std::string name() const { return fmt::format("shard {}/{}", index, count); }
};

/// One of the runs that a merge joins.
struct ShardRow {
  std::optional<int> index;  ///< nothing for the jobs that ran at the merge
  std::string folder;
  std::string host;
  Verdict verdict = Verdict::error;
  std::int64_t items = 0;
  std::optional<double> time;
  std::optional<double> energy;
  int attempts = 1;
};

}  // namespace triroute
