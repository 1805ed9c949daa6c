#pragma once

#include <sys/types.h>

#include <atomic>
#include <string>
#include <utility>
#include <vector>

#include "io/file.hpp"

namespace triroute {

struct Launch {
  std::string program;  ///< a path; see `find_program`
  std::vector<std::string> argv;
  std::vector<std::string> environment;          ///< NAME=VALUE, laid over this process's own
  std::string cwd;                               ///< empty: this process's
  std::vector<std::pair<int, int>> descriptors;  ///< ours, and the number that the child knows it by
};

/// A child that leads a process group of its own and reads stdin from /dev/null.
/// It is killed when its owner is destroyed, and by the kernel when the thread that started it ends.
/// After `start_guardian`, its group does not outlive this process either.
class Process {
 public:
  /// Throws Error where the program cannot be started.
  explicit Process(const Launch& launch);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// Becomes readable when the child has ended.
  int exit_descriptor() const { return exit_descriptor_.get(); }

  /// Kills the whole group. Safe from any thread until `wait` is called.
  void kill() const;

  /// Waits for the child, kills what it left running in its group, and returns its wait status.
  int wait();

 private:
  std::atomic<pid_t>* guard_;
  pid_t pid_ = -1;
  Descriptor exit_descriptor_;
};

/// "exit status 3", "killed by SIGSEGV".
std::string describe_exit(int wait_status);

std::string inherited_search_path();

/// The executable that `name` means in `cwd` under the search path `path`; empty where there is none.
std::string find_program(const std::string& name, const std::string& cwd, std::string_view path);

}  // namespace triroute
