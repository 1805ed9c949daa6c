// A program whose lanes are connections to a worker.
#pragma once

#include "backends/worker/supervisor.hpp"

namespace triroute::worker {

/// Has the worker prepare it. `place` is for messages: "job tiles on gpu0". Throws Failure.
std::unique_ptr<Program> make_proxy_program(std::shared_ptr<Supervisor> supervisor, OpenRequest request,
                                            std::string place);

}  // namespace triroute::worker
