// The executor's actions, and the events that answer them.
#pragma once

#include <string>
#include <vector>

#include "core/range.hpp"
#include "device/backend.hpp"

namespace triroute::exec {

/// Which of a chunk's items to compute again on the reference route.
struct Sampling {
  bool first = false;
  bool last = false;
  bool all = false;
};

struct Task {
  enum class Kind { prepare, chunk, finish };

  Kind kind = Kind::chunk;
  int id = 0;  ///< unique among the tasks in flight
  int job = 0;
  int candidate = -1;  ///< this and what follows mean nothing for `finish`
  int slot = 0;
  int lane = 0;
  Range range;
  std::int64_t slice = 0;  ///< items to read, compute and write before the next are read; 0: all at once
  Sampling sampling;
  bool spill = false;      ///< its consumers are far behind, so its results should wait on disk
  bool took_over = false;  ///< from a route that was dropped
};

struct Problem {
  enum class Kind { error, wrong, dropped };

  Kind kind = Kind::error;
  int job = 0;
  std::int64_t index = -1;  ///< the item, if it is about one
  int candidate = -1;
  std::string message;
};

/// What became of items.
struct Tally {
  std::int64_t completed = 0;
  std::int64_t failed = 0;    ///< here, by an error
  std::int64_t wrong = 0;     ///< or a `check` said no
  std::int64_t upstream = 0;  ///< had already failed in an earlier job
  std::int64_t verified = 0;
  std::int64_t unverified = 0;  ///< completed, and not compared with anything
  std::int64_t right_class = 0;
  std::int64_t divergent = 0;
  std::int64_t reused = 0;  ///< completed by an earlier attempt

  std::int64_t settled() const { return completed + failed + wrong + upstream; }

  Tally& operator+=(const Tally& more) {
    completed += more.completed;
    failed += more.failed;
    wrong += more.wrong;
    upstream += more.upstream;
    verified += more.verified;
    unverified += more.unverified;
    right_class += more.right_class;
    divergent += more.divergent;
    reused += more.reused;
    return *this;
  }
};

struct Outcome {
  enum class Status {
    done,
    imprecise,      ///< the precision did not keep the tolerance; nothing was delivered
    device_failed,  ///< nothing was delivered
    fatal,          ///< the run cannot go on
  };

  Status status = Status::done;
  std::string cause;
  double start = 0;
  double finish = 0;
  std::vector<Span> spans;  ///< on the run's clock
  double one_off = 0;       ///< of its time, what later chunks will not repeat
  double checking = 0;      ///< of the rest, what went to checking every item
  double joining = 0;       ///< what went to a joined file, which takes one writer at a time
  double energy = 0;
  double input_bytes = 0;
  double result_bytes = 0;
  Tally tally;
  std::vector<Problem> problems;
};

/// Items that changed route while the run was under way.
struct Move {
  double time = 0;
  int from = 0;  ///< candidates
  int to = 0;
  int slot = 0;
  std::int64_t items = 0;
  bool forced = false;  ///< their route was dropped, not merely late
};

}  // namespace triroute::exec
