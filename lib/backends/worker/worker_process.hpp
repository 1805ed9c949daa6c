// A process that holds drivers, so that their crashes and hangs are not ours.
#pragma once

#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "io/file.hpp"

namespace triroute::worker {

/// How to start a runtime's worker, and how long to wait for it.
struct WorkerCommand {
  std::string runtime;
  std::vector<std::string> argv;         ///< the first is the executable's path
  std::vector<std::string> environment;  ///< NAME=VALUE, laid over this process's own
  double listing_limit = 30;             ///< seconds; waking a server's idle cards can take ten
  double setup_limit = 600;              ///< seconds, to compile a program or to measure
};

/// Safe from any thread. The process is killed with this object, or by the kernel where we end first.
/// What it prints is kept for `last_words`, and copied to stderr only where TRIROUTE_DRIVER_OUTPUT is set.
class WorkerProcess {
 public:
  /// Throws Error where it cannot be started.
  explicit WorkerProcess(const WorkerCommand& command);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess();

  /// A socket that a new thread of the worker serves. Where the worker has ended, its other end is closed.
  Descriptor connect() const;

  /// Kills it, without waiting: a process inside a hung driver may never go.
  void stop();
  /// Whether `stop` ended it, as opposed to a crash.
  bool was_stopped() const;

  bool alive() const;
  /// Becomes readable when it is no longer `alive`.
  int end_descriptor() const;

  /// For a worker that has closed a connection: how it ended, and the last that it printed.
  std::string last_words();

 private:
  struct Watch;

  Descriptor control_;
  std::shared_ptr<Watch> watch_;
  std::thread watcher_;
};

}  // namespace triroute::worker
