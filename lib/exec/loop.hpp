// The two ways to drive the executor: threads on the wall clock, and a queue on a virtual one.
#pragma once

#include <functional>

#include "exec/executor.hpp"
#include "exec/record.hpp"

namespace triroute::exec {

using Clock = std::function<double()>;

/// Does what the executor asks. Called from several threads at once.
class Performer {
 public:
  virtual ~Performer() = default;
  /// Never throws: a failure is an outcome.
  virtual Outcome perform(const Task& task, const Clock& clock) = 0;
  /// Cuts short the tasks that are running, where it can.
  virtual void cancel() = 0;
};

struct Run {
  const Layout& layout;
  Schedule schedule;
  RunRecord record;  ///< so far
  Performer& performer;
  /// Gives the schedule that follows from what has been seen, or nothing to stop the run.
  std::function<std::optional<Schedule>(const RunRecord&)> replan;
  /// Called often. Gives the cause, where the run should fail fast.
  std::function<std::optional<std::string>(const RunRecord&, double now)> watch;
};

/// Tasks run side by side, each on a thread. `clock` gives seconds since the run began.
RunRecord run_in_real_time(Run run, const Clock& clock);

/// Tasks run one after another, and take the time that their outcomes say. The same run always gives the same record.
RunRecord run_in_virtual_time(Run run);

}  // namespace triroute::exec
