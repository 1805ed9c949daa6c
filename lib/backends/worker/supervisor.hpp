#pragma once

#include <atomic>
#include <mutex>

#include "backends/worker/connection.hpp"

namespace triroute::worker {

/// Stopping a worker is the only way to end one of its calls, and it ends the others too. They have no side effects,
/// so they start again.
template <typename Attempt>
auto despite_interruptions(Attempt attempt) {
  for (;;) {
    try {
      return attempt();
    } catch (const Interrupted&) {
      continue;
    }
  }
}

/// Keeps one device's worker going.
class Supervisor {
 public:
  explicit Supervisor(WorkerCommand command) : command_(std::move(command)) {}

  const WorkerCommand& command() const { return command_; }
  std::uint64_t next_program() { return ++programs_; }

  Connection connect() {
    std::shared_ptr<WorkerProcess> previous;  // outlives the lock, since its end may take a while
    const std::lock_guard lock(mutex_);
    if (!process_ || !process_->alive()) previous = std::exchange(process_, std::make_shared<WorkerProcess>(command_));
    return {process_, command_.runtime};
  }

  /// Over a connection of its own.
  template <typename Answer>
  Answer ask(const Request& request, const std::string& doing) {
    return despite_interruptions([&] { return connect().ask<Answer>(request, {doing, command_.setup_limit}); });
  }

  void stop() {
    const std::lock_guard lock(mutex_);
    if (process_) process_->stop();
  }

 private:
  WorkerCommand command_;
  std::atomic<std::uint64_t> programs_ = 0;
  std::mutex mutex_;
  std::shared_ptr<WorkerProcess> process_;
};

}  // namespace triroute::worker
