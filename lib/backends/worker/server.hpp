// The inside of a worker.
#pragma once

#include <functional>

#include "backends/worker/discovery.hpp"

namespace triroute::worker {

/// Serves the back ends that `discover` finds to the process that started this one, each lane on a thread of its own.
/// Returns, with an exit status, only where no proxy started this process; otherwise it ends when the proxy goes.
int serve(const std::function<Discovery()>& discover);

}  // namespace triroute::worker
