// The asking end of a connection to a worker.
#pragma once

#include <memory>

#include "backends/worker/channel.hpp"
#include "backends/worker/protocol.hpp"
#include "backends/worker/worker_process.hpp"

namespace triroute::worker {

/// Thrown at a caller whose worker was stopped on account of another caller.
struct Interrupted : Failure {
  explicit Interrupted(const std::string& message) : Failure(Verdict::error, message) {}
};

/// Thrown where a worker has ended by itself.
struct Died : Error {
  using Error::Error;
};

/// Why a caller waits, and for how long.
struct Errand {
  std::string doing;  ///< "running 3 items of job tiles on gpu0"
  double limit = 0;   ///< seconds; 0: none
  double grace = 0;   ///< seconds past the limit before the worker is stopped
};

class Connection {
 public:
  Connection(std::shared_ptr<WorkerProcess> process, std::string runtime)
      : process_(std::move(process)), runtime_(std::move(runtime)), channel_(process_->connect()) {}

  WorkerProcess& process() const { return *process_; }

  /// Throws the worker's own Failure, or an Error where it dies or overruns. One that overruns is stopped.
  /// The next call may overwrite the answer's tensors, unless they go through `keep`.
  template <typename Answer>
  Answer ask(const Request& request, const Errand& errand) {
    return std::get<Answer>(exchange(request, errand));
  }
  Tensor keep(const Tensor& answered) const { return channel_.keep(answered); }

  /// For the last request of a connection, whose answer nobody wants.
  void tell(const Request& request) { channel_.send(request); }

 private:
  Reply exchange(const Request& request, const Errand& errand);
  bool await_reply(const Errand& errand);

  std::shared_ptr<WorkerProcess> process_;
  std::string runtime_;
  Channel channel_;
};

}  // namespace triroute::worker
