// Children must not outlive a run, even one that is killed outright. The kernel sees to direct children only.
#pragma once

#include <sys/types.h>

#include <atomic>

namespace triroute {

/// Forks a process that waits for this one to end, however it ends, and then kills every guarded process group.
/// It shares this process's pages as they are now, so the earlier it starts the less it costs. Throws Error.
void start_guardian();

/// A place for one process group's id, which is guarded until the place is set back to 0.
/// Nothing where no guardian has been started.
std::atomic<pid_t>* reserve_guarded_group();

}  // namespace triroute
