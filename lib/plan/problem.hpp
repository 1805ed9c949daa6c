// What the planner is given: numbers only. Times and energies are in any one pair of units, finite and not negative.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/objective.hpp"

namespace triroute::plan {

struct Device {
  int slots = 1;           ///< each runs one thing at a time
  double idle_power = 0;   ///< drawn over the whole run, if the device gets work or is `always_on`
  bool always_on = false;  ///< the CPU
};

/// One way to run a job's items. Of the options that share a device and hold no other, a plan uses at most one.
struct Option {
  int device = 0;
  /// Paid once, on the slots of the option's first route, after the job's whole-job edges are met. No item of the
  /// option starts before it ends.
  double setup = 0;
  double time = 0;  ///< for one item on one lane
  double setup_energy = 0;
  double energy = 0;  ///< for one item, above idle
  int width = 1;      ///< neighbouring slots that one lane takes; at most the device's
  int max_lanes = 0;  ///< most routes of this option; 0: no limit
  int holds = -1;     ///< another device, all of which a route takes as well, and which thereby gets work
};

struct Edge {
  int from = 0;  ///< a job
  /// The delay after each of that job's routes, for a route on a different device. It takes no slot.
  double transfer = 0;
  /// False: the whole job must have finished. True: the two have as many items, and an item needs only its own, so
  /// on different slots they overlap as a pipeline.
  bool streamed = false;
};

struct Job {
  std::int64_t items = 1;       ///< one item cannot be divided
  std::int64_t grain = 1;       ///< items that run, and are passed down a stream, together
  int max_lanes = 0;            ///< most routes over all its options; 0: no limit
  std::vector<Option> options;  ///< at least one
  std::vector<Edge> needs;      ///< only jobs that come earlier in the list
};

using triroute::Objective;
enum class Effort { quick, normal, best };

struct Problem {
  std::vector<Device> devices;
  std::vector<Job> jobs;
  double start = 0;         ///< time already spent: no route begins before it
  double fixed_energy = 0;  ///< spent whatever the plan, above idle
  double join = 0;          ///< added once, after the last route
  std::optional<double> deadline;
  std::optional<double> energy_budget;
  Objective objective = Objective::margin;
};

}  // namespace triroute::plan

namespace triroute {
template <>
inline constexpr auto kKeywords<plan::Effort> = keywords("quick", "normal", "best");
}  // namespace triroute
