#pragma once

#include "exec/runner.hpp"

namespace triroute::exec {

/// A range's results, new or kept, on their way to the output, the journal and the jobs that read them.
struct Runner::Delivery {
  enum class Fate : char { fine, inherited, wrong };
  using Trust = JournalEntry::Trust;

  /// `by` is the candidate that made them, or -1.
  Delivery(Runner& owner, int of_job, Range items, int by);

  void compare_with_expected();
  /// `seconds` is what making them has cost, asked once they are written.
  void hand_on(bool spill, const std::function<double()>& seconds);
  void count(Outcome& outcome) const;

  Runner& runner;
  int job;
  Range range;
  int candidate;
  std::vector<Item> results;
  std::vector<Fate> fates;
  std::vector<Trust> trust;
  std::vector<Blob> filed;  ///< empty, or by item: the files that the lane has already written
};

}  // namespace triroute::exec
