// SIGINT, SIGQUIT, SIGTERM and SIGHUP, turned into something that a run can stop for in good order.
#pragma once

namespace triroute {

/// From now on the first of these signals is only noted. A second one ends the process as usual.
void watch_for_interrupts();

/// The signal that was noted, or 0.
int caught_signal();

/// Becomes readable once a signal has been noted; -1 before watching starts.
int interrupt_descriptor();

}  // namespace triroute
