#pragma once

#include "pipeline/open_jobs.hpp"
#include "pipeline/platform.hpp"
#include "report/report.hpp"

namespace triroute {

struct ShardRecord;

/// A manifest opened on a machine: all that is settled before any cost is looked at.
struct Batch {
  /// Throws Invalid. What is well formed but cannot run is listed in `refusals`.
  Batch(Manifest read, const Options& options, PathGuard guard, bool refresh_drivers = false);

  Manifest manifest;
  std::vector<Job>& jobs = manifest.jobs;
  WatchedFiles files;
  bool fail_fast;
  std::shared_ptr<const ShardRecord> shard;  ///< under `--shard`: as much as is known before the run
  std::unique_ptr<Platform> platform;
  std::optional<double> deadline;  ///< these three in the machine's units
  std::optional<double> energy_budget;
  double share = 1;  ///< of the whole run's items, which is the part of the budget that a shard aims to spend
  std::vector<double> timeouts;  ///< by job; 0 is none
  Routing routing;
  std::vector<RouteName> route_names;  ///< by candidate
  std::vector<std::string> warnings;

  std::vector<Message> refusals;
  std::string energy_obstacle;  ///< why the energy target cannot be checked

  bool can_be_planned() const { return refusals.empty() && energy_obstacle.empty(); }
  std::int64_t total_items() const;
};

}  // namespace triroute
