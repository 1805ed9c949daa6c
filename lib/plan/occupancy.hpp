// How many of a device's slots are busy, over time. Which ones does not matter: tasks that never overfill it can
// always be given slots afterwards.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

namespace triroute::plan {

/// Whole numbers, so that a task fits again exactly where it was.
using Tick = std::int64_t;

class Occupancy {
 public:
  struct Opening {
    Tick start = 0;
    int period = 0;  ///< the one that it starts in
  };

  void reset(int slots) { periods_.assign({{0, slots}, {std::numeric_limits<Tick>::max(), slots}}); }

  /// The first time from `ready` on at which a slot stays free for `length`.
  Opening find(Tick ready, Tick length) const {
    int period = static_cast<int>(periods_.size()) - 2;
    for (int stride = 1; period > 0 && periods_[period].from > ready; ++stride) period = std::max(0, period - stride);
    while (periods_[period + 1].from <= ready) ++period;
    Opening opening{std::max(ready, periods_[period].from), period};
    for (; periods_[period].from < opening.start + length; ++period) {
      if (periods_[period].free == 0) opening = {periods_[period + 1].from, period + 1};
    }
    return opening;
  }

  void take(Opening opening, Tick length) {
    const Tick end = opening.start + length;
    int first = opening.period;
    if (periods_[first].from < opening.start) split(first++, opening.start);
    int period = first;
    for (; periods_[period + 1].from < end; ++period) --periods_[period].free;
    if (periods_[period + 1].from > end) split(period, end);
    --periods_[period].free;
    merge_with_next(period);
    if (first > 0) merge_with_next(first - 1);
    // Gaps long past are forgotten, which keeps the cost of a task independent of their number.
    if (periods_.size() > 2 * kRemembered) periods_.erase(periods_.begin(), periods_.end() - kRemembered);
  }

 private:
  static constexpr std::size_t kRemembered = 512;

  struct Period {
    Tick from;
    int free;
  };

  void split(int period, Tick at) { periods_.insert(periods_.begin() + period + 1, {at, periods_[period].free}); }
  void merge_with_next(int period) {
    if (periods_[period].free == periods_[period + 1].free) periods_.erase(periods_.begin() + period + 1);
  }

  std::vector<Period> periods_;  ///< the last one only marks the end of time
};

}  // namespace triroute::plan
