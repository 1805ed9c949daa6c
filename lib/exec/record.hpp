// What happened in a run, in plain values. Its size follows jobs and, within a bound, chunks; never items.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cost/samples.hpp"
#include "exec/layout.hpp"
#include "exec/task.hpp"

namespace triroute::exec {

/// A candidate's work on one slot, or on all the slots of a pooled device.
struct RouteRecord {
  int candidate = 0;
  int slot = 0;
  int lanes = 0;
  double start = 0;
  double finish = 0;
  double busy = 0;  ///< summed over its lanes, without set-up and verification
  double transfer = 0;
  double energy = 0;
  std::int64_t items = 0;
  std::int64_t fallbacks = 0;
  Tally tally;
};

struct TraceSpan {
  int device = 0;
  int slot = 0;
  int candidate = -1;  ///< -1 where it stands for the chunks of several
  Phase phase = Phase::compute;
  double start = 0;
  double duration = 0;
  double energy = 0;  ///< of its task, on the one span that stands for it
  Range range;        ///< `first` is that of its first chunk
  std::int64_t chunks = 1;
};

/// How quickly a job's items went, without set-up and verification.
struct JobPace {
  std::optional<double> start;  ///< of its first chunk
  double finish = 0;
  double busy = 0;       ///< summed over its chunks
  double set_aside = 0;  ///< the part of that which went to set-up and verification
  std::int64_t completed = 0;
  std::map<int, std::pair<std::int64_t, double>> latencies;  ///< by step of 0.5%: how many, and the longest

  /// From its first chunk to its last, less the share that was set aside.
  double working_time() const { return busy > 0 ? (finish - start.value_or(0)) * (1 - set_aside / busy) : 0; }
  /// The nearest rank, at most 0.5% high. Nothing unless the job is `timed_singly`.
  std::optional<double> latency(double quantile) const;
};

struct RunRecord {
  std::map<std::pair<int, int>, RouteRecord> routes;  ///< by candidate and slot
  std::vector<Samples> samples;                       ///< by candidate
  std::vector<bool> dropped;                          ///< by candidate
  std::vector<bool> imprecise;                        ///< by candidate: dropped for its precision
  std::set<int> tainted_jobs;                         ///< such a candidate has delivered results that were not verified
  std::vector<Tally> jobs;
  std::vector<JobPace> paces;  ///< by job
  Tally total;
  std::vector<TraceSpan> spans;
  std::vector<Move> moves;
  std::vector<Problem> problems;
  std::int64_t problems_left_out = 0;
  bool command_started = false;
  std::optional<double> first_item_time;
  double end = 0;
  double serial_time = 0;  ///< in the executor, and in writing joined files
  std::optional<std::string> stop_cause;
  bool failed_fast = false;  ///< it was stopped by `--fail-fast`, not by a fault of its own
};

RunRecord blank_record(const Layout& layout);

/// Counts what became of a job's items, and lists as many of their problems as a report takes.
void add_items(RunRecord& record, const Layout& layout, int job, const Outcome& outcome);

class Recorder {
 public:
  /// Goes on from `earlier`, which `blank_record` or another recorder made.
  Recorder(const Layout& layout, RunRecord earlier) : layout_(layout), record_(std::move(earlier)) {}

  void started(const Task& task);
  void finished(const Task& task, const Outcome& outcome);

  RunRecord& record() { return record_; }

 private:
  void add_pace(const Task& task, const Outcome& outcome);
  void add_spans(const Task& task, const Outcome& outcome);

  const Layout& layout_;
  RunRecord record_;
  std::map<std::pair<int, int>, std::size_t> open_spans_;  ///< by device and slot
};

}  // namespace triroute::exec
