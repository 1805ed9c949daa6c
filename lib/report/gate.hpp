// What repeating a run, and comparing it with a baseline, add to its report.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace triroute {

/// What a job's own target is held against, in the machine's units.
struct JobFigure {
  std::string job;
  std::string name;  ///< throughput, latency_p95 or energy_per_item
  std::optional<double> value;
  std::string obstacle;  ///< why the target cannot be checked
};

/// One timed run.
struct RunSample {
  double time = 0;
  double setup = 0;
  std::optional<double> energy;
  double energy_uncertainty = 0;
  std::string energy_obstacle;  ///< why an energy target cannot be checked
  std::vector<JobFigure> jobs;
};

/// Where a figure's true median may lie, going by its samples.
struct Spread {
  double median = 0;
  double low = 0;
  double high = 0;
  int runs = 0;
};

enum class Change { within_limit, within_noise, regressed };

/// One figure, here and in the baseline.
struct BaselineFigure {
  std::string name;  ///< "time", without set-up, or "energy"
  Spread before;
  Spread now;
  double change = 0;  ///< of the median: 0.25 is 25% more
  Change outcome = Change::within_limit;
};

struct BaselineComparison {
  std::string path;
  double limit = 0;                     ///< 0.1 is 10%
  std::vector<std::string> mismatches;  ///< why it cannot be compared; there are then no figures
  std::vector<BaselineFigure> figures;
  std::vector<std::string> lost_routes;  ///< each names a job, a device that it can no longer use, and why
};

struct Gate {
  /// One for each timed run, in order. With several, the report's time, set-up and energy are their medians, and its
  /// routes, energy by device and trace are those of the last.
  std::vector<RunSample> samples;
  int repeat = 1;  ///< timed runs that were asked for; a failure ends them early
  int warmup = 0;
  std::optional<BaselineComparison> baseline;
};

}  // namespace triroute
