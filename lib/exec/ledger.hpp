#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/range.hpp"
#include "exec/layout.hpp"

namespace triroute::exec {

/// A set of indices, kept as ranges that neither touch nor overlap.
class RangeSet {
 public:
  void add(Range range);
  /// `range` has to lie within one range of the set.
  void remove(Range range);
  std::vector<Range> within(Range range) const;
  const std::map<std::int64_t, std::int64_t>& ends_by_first() const { return ends_; }

 private:
  std::map<std::int64_t, std::int64_t> ends_;
};

/// Those that are not kept from an earlier attempt.
RangeSet wanted_items(const Layout::Job& job);

/// Which items of each job can start, have been handed out and are done, and when their data reaches a device.
class Ledger {
 public:
  explicit Ledger(const std::vector<Layout::Job>& jobs);

  /// Every job that it needs whole has finished.
  bool unblocked(int job) const { return entries_[job].unmet == 0; }
  std::int64_t unstarted(int job) const { return entries_[job].unstarted; }
  std::int64_t ready(int job) const { return entries_[job].ready_count; }
  std::int64_t done(int job) const { return entries_[job].done_count; }
  /// The jobs that it streams to, and those that wait for all of it.
  const std::vector<int>& consumers(int job) const { return entries_[job].consumers; }
  const std::vector<int>& dependants(int job) const { return entries_[job].dependants; }

  /// Up to `most` items that can start: the first run of at least `least`, else the first. For a command, a whole
  /// batch.
  std::optional<Range> next(int job, std::int64_t least, std::int64_t most) const;

  /// When the results of whole jobs, and of these streamed items, have reached `device`.
  double arrival(int job, int device) const;
  double arrival(int job, Range range, int device) const;

  void take(int job, Range range);
  void give_back(int job, Range range);
  void complete(int job, Range range, int device, double time);
  /// Lets the jobs that wait for all of it start.
  void release(int job);

 private:
  struct Made {
    int device;
    double time;
  };
  struct Entry {
    RangeSet wanted;
    RangeSet ready;
    RangeSet done;
    std::int64_t unstarted = 0;
    std::int64_t ready_count = 0;
    std::int64_t done_count = 0;
    int unmet = 0;
    std::vector<int> consumers;
    std::vector<int> dependants;
    std::vector<Made> last_on_device;
    bool streams_with_delay = false;
    std::map<std::int64_t, Made> chunks;  ///< by their ends; kept only where a stream from it has a delay
  };

  void add_ready(int job, Range range);

  const std::vector<Layout::Job>& jobs_;
  std::vector<Entry> entries_;
};

}  // namespace triroute::exec
