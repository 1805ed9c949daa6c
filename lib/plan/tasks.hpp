// The problem seen as tasks: every job whole, on one slot. The searches for many small jobs work on this.
#pragma once

#include <span>
#include <vector>

#include "plan/search.hpp"

namespace triroute::plan {

struct Way {
  int option = 0;
  int device = 0;
  double time = 0;
  double energy = 0;
  double price = 0;  ///< what the guiding relaxation charges for both
};

/// Whether every option takes just one slot.
bool suits_tasks(const Problem& problem);

class Tasks {
 public:
  /// The search must have a plan. Where energy counts, a device that this plan leaves switched off stays off.
  explicit Tasks(const Search& search);

  int size() const { return static_cast<int>(first_way_.size()) - 1; }
  /// A task's ways are those from `first_way(task)` up to `first_way(task + 1)`.
  int first_way(int task) const { return first_way_[task]; }
  std::span<const Way> ways_of(int task) const {
    return {&ways_[first_way_[task]], ways_.data() + first_way_[task + 1]};
  }
  int way_of(const Route& route) const;
  const std::vector<Way>& ways() const { return ways_; }
  const Way& way(int index) const { return ways_[index]; }

  /// Of a whole run whose last task ends at `end`, counted from the problem's start.
  Point point(double end, double task_energy) const;
  /// When the last task ends in the guiding relaxation.
  double relaxed_end() const { return relaxed_end_; }
  double idle_power() const { return idle_power_; }

 private:
  const Problem& problem_;
  double idle_power_ = 0;
  double relaxed_end_ = 0;
  std::vector<int> first_way_;
  std::vector<Way> ways_;
};

}  // namespace triroute::plan
