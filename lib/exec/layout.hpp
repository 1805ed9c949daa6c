// What the executor is told: the run's fixed shape, and a schedule that may be revised.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/range.hpp"
#include "cost/cost.hpp"
#include "plan/problem.hpp"

namespace triroute::exec {

struct Layout {
  struct Device {
    int slots = 1;
    /// Any slot takes any work that is ready, as cores do. Otherwise each slot keeps to the schedule's order.
    bool pooled = false;
    double idle_power = 0;
    bool always_on = false;
  };

  struct Job {
    std::int64_t items = 1;
    std::int64_t grain = 1;  ///< items in a chunk, except where a pooled device sizes them by their pace
    bool command = false;    ///< has side effects, and its chunks are exactly its batches
    int max_lanes = 0;       ///< 0: no limit
    std::vector<plan::Edge> needs;
    bool has_timeout = false;
    bool timed_singly = false;  ///< each item is a chunk, whose latency is recorded
    std::vector<Range> kept;    ///< items that are done before the run starts; in order, and not touching
  };

  struct Candidate {
    int job = 0;
    int device = 0;
    int width = 1;
    int max_lanes = 0;  ///< 0: no limit
    int holds = -1;     ///< a device that each chunk takes all of
    int feeder = -1;    ///< a device that each chunk takes one slot of, to read and write
    std::int64_t batch = 1;
    bool allowed = true;
    bool fallback = false;
    bool on_probation = false;  ///< its first few items are all verified, and a failure drops it
  };

  std::vector<Device> devices;
  std::vector<Job> jobs;
  std::vector<Candidate> candidates;
  std::int64_t max_failed = 0;
  bool fail_fast = false;            ///< stop once nothing can be published
  double stream_bytes = 0;           ///< that may wait in memory between two jobs
  std::optional<double> time_limit;  ///< after this, a job at work with no timeout of its own stops the run
};

struct Schedule {
  /// Some of a job's items, counted from the start of the run.
  struct Share {
    int candidate = 0;
    int slot = 0;
    std::int64_t items = 0;
    double finish = 0;
  };

  /// A candidate on a pooled device to run first, until it has been timed for so long.
  struct Trial {
    int candidate = 0;
    double seconds = 0;
    bool awaited = false;  ///< no new plan is asked for before it ends
  };

  std::vector<Share> shares;  ///< in the order in which they are to run
  std::vector<Trial> trials;
  std::vector<Cost> costs;  ///< by candidate
  bool hold_commands = false;

  // What moving work has to respect.
  double end = 0;
  double join = 0;
  double fixed_energy = 0;
  std::optional<double> deadline;
  std::optional<double> energy_budget;
  bool thrifty = false;  ///< spend more energy only to keep the deadline
};

}  // namespace triroute::exec
