#include "io/guardian.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <tuple>

#include "core/error.hpp"

namespace triroute {
namespace {

/// More than a run can have cores, and so processes.
using Groups = std::array<std::atomic<pid_t>, 8192>;
constexpr pid_t kReserved = -1;

std::atomic<Groups*> guarded = nullptr;

[[noreturn]] void keep_watch(int lifeline, const Groups& groups) {
  // It must outlast a signal to the run's process group, and hold none of the run's locks or pipes.
  setsid();
  dup2(lifeline, STDIN_FILENO);
  closefrom(STDOUT_FILENO);
  char nothing = 0;
  std::ignore = TEMP_FAILURE_RETRY(read(STDIN_FILENO, &nothing, 1));
  for (const pid_t group : groups) {
    if (group > 0) kill(-group, SIGKILL);
  }
  _exit(0);
}

class Guardian {
 public:
  Guardian() {
    void* const shared = mmap(nullptr, sizeof(Groups), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED || pipe2(lifeline_.data(), O_CLOEXEC) != 0)
      throw Error("cannot watch over commands: {}", errno_text());
    pid_ = fork();
    if (pid_ < 0) throw Error("cannot watch over commands: {}", errno_text());
    if (pid_ == 0) keep_watch(lifeline_[0], *static_cast<Groups*>(shared));
    close(lifeline_[0]);
    guarded = static_cast<Groups*>(shared);
  }
  Guardian(const Guardian&) = delete;
  Guardian& operator=(const Guardian&) = delete;

  /// A container's first process may never reap an orphan.
  ~Guardian() {
    close(lifeline_[1]);
    waitpid(pid_, nullptr, 0);
  }

 private:
  std::array<int, 2> lifeline_{};
  pid_t pid_ = -1;
};

}  // namespace

void start_guardian() { static const Guardian kGuardian; }

std::atomic<pid_t>* reserve_guarded_group() {
  if (guarded == nullptr) return nullptr;
  for (std::atomic<pid_t>& place : *guarded.load()) {
    if (pid_t free = 0; place.compare_exchange_strong(free, kReserved)) return &place;
  }
  return nullptr;
}

}  // namespace triroute
