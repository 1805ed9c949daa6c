// SIGINT, SIGQUIT, SIGTERM and SIGHUP, turned into something that a run can stop for in good order.
#pragma once

#include <string>

namespace triroute {

/// From now on the first of these signals is only noted. A second one ends the process as usual.
void watch_for_interrupts();

/// The signal that was noted, or 0.
int caught_signal();

/// "the run was stopped by SIGINT".
std::string interrupt_cause();
/// For long steps before the executor starts. Throws a Failure that no handler takes for bad input.
void stop_if_interrupted();

/// Becomes readable once a signal has been noted; -1 before watching starts.
int interrupt_descriptor();

}  // namespace triroute
