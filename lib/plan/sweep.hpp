// One pass over a task graph, forward or backward in time, that puts each task in the first gap that holds it.
#pragma once

#include <array>
#include <span>
#include <utility>
#include <vector>

#include "plan/occupancy.hpp"
#include "plan/tasks.hpp"

namespace triroute::plan {

/// A backward schedule is one for the graph with its edges turned round. Read from its end, it is a plan too.
struct Schedule {
  bool backward = false;
  std::vector<int> ways;  ///< by task
  std::vector<Tick> finish;
  Tick end = 0;
  double energy = 0;
};

class Sweeper {
 public:
  struct Link {
    int task;
    Tick transfer;
  };

  Sweeper(const Problem& problem, const Tasks& tasks);

  Tick length(int way) const { return lengths_[way]; }
  double tick() const { return tick_; }
  /// The tasks that a task waits for, in a sweep of that direction.
  std::span<const Link> before(int task, bool backward) const {
    const Links& links = links_[backward];
    return {links.all.data() + links.first[task], links.all.data() + links.first[task + 1]};
  }
  /// When those tasks' results, as `schedule` has them, are on the device.
  Tick ready(const Schedule& schedule, int task, int device) const {
    Tick time = 0;
    for (const Link& link : before(task, schedule.backward)) {
      const bool is_apart = link.transfer > 0 && tasks_.way(schedule.ways[link.task]).device != device;
      time = std::max(time, schedule.finish[link.task] + (is_apart ? link.transfer : 0));
    }
    return time;
  }

  /// Places the tasks in `order`. One whose way is `kOpen` takes the way with the least `cost(task, way, finish)`.
  template <typename Cost>
  void sweep(Schedule& schedule, std::span<const int> order, Cost cost) {
    begin(schedule);
    for (const int task : order) {
      int& chosen = schedule.ways[task];
      Occupancy::Opening opening = chosen == kOpen ? Occupancy::Opening() : find(schedule, task, chosen);
      double least = kNever;
      const int end = chosen == kOpen ? tasks_.first_way(task + 1) : 0;
      for (int way = tasks_.first_way(task); way < end; ++way) {
        const Occupancy::Opening found = find(schedule, task, way);
        const double price = cost(task, way, found.start + lengths_[way]);
        if (price >= least) continue;
        least = price;
        chosen = way;
        opening = found;
      }
      place(schedule, task, opening);
    }
  }

  /// The steps taken since the last call.
  std::int64_t collect_work() { return std::exchange(work_, 0); }

  static constexpr int kOpen = -1;

 private:
  struct Links {
    std::vector<int> first;
    std::vector<Link> all;
  };

  void begin(Schedule& schedule);
  Occupancy::Opening find(const Schedule& schedule, int task, int way);
  void place(Schedule& schedule, int task, Occupancy::Opening opening);

  const Problem& problem_;
  const Tasks& tasks_;
  double tick_ = 0;
  std::int64_t work_ = 0;
  std::vector<Tick> lengths_;
  std::array<Links, 2> links_;
  std::vector<Occupancy> devices_;
};

}  // namespace triroute::plan
