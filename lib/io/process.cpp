#include "io/process.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>

#include "core/error.hpp"
#include "io/guardian.hpp"

#ifdef __SANITIZE_THREAD__
// ThreadSanitizer takes any clone for a fork, and so stops following the parent whose memory the child shares.
extern "C" int __clone(int (*)(void*), void*, int, void*, ...);
#define clone __clone
// Nor does it know that the child's descriptors are its own.
#define dup2(from, to) syscall(SYS_dup3, from, to, 0)
#define open(path, flags) static_cast<int>(syscall(SYS_openat, AT_FDCWD, path, flags))
#endif

namespace triroute {
namespace {

/// What the child needs, made beforehand: it shares this process's memory until exec, so it may not allocate.
struct ChildSetup {
  const Launch& launch;
  std::vector<char*> argv;
  std::vector<char*> environment;
  std::atomic<pid_t>* guard = nullptr;
  pid_t parent = getpid();
  int error = 0;
};

bool redirect(const Launch& launch) {
  const int null = open("/dev/null", O_RDONLY | O_CLOEXEC);
  if (null < 0 || dup2(null, STDIN_FILENO) < 0) return false;
  return std::ranges::all_of(launch.descriptors, [](const std::pair<int, int>& pair) {
    return (pair.first == pair.second ? fcntl(pair.first, F_SETFD, 0) : dup2(pair.first, pair.second)) >= 0;
  });
}

int become_program(void* argument) {
  ChildSetup& setup = *static_cast<ChildSetup*>(argument);
  const Launch& launch = setup.launch;
  sigset_t none;
  sigemptyset(&none);
  if (setup.guard != nullptr) *setup.guard = getpid();
  if (setpgid(0, 0) == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == setup.parent && redirect(launch) &&
      (launch.cwd.empty() || chdir(launch.cwd.c_str()) == 0) && sigprocmask(SIG_SETMASK, &none, nullptr) == 0) {
    execve(launch.program.c_str(), setup.argv.data(), setup.environment.data());
  }
  setup.error = errno;
  _exit(127);
}

std::vector<char*> environment_with(const std::vector<std::string>& overrides) {
  std::vector<char*> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const auto same_name = [&](const std::string& setting) {
      return std::strncmp(*entry, setting.c_str(), setting.find('=') + 1) == 0;
    };
    if (std::ranges::none_of(overrides, same_name)) entries.push_back(*entry);
  }
  for (const std::string& setting : overrides) entries.push_back(const_cast<char*>(setting.c_str()));
  entries.push_back(nullptr);
  return entries;
}

}  // namespace

// posix_spawn would do, except that it cannot ask for the child to die with its parent.
Process::Process(const Launch& launch) : guard_(reserve_guarded_group()) {
  ChildSetup setup{.launch = launch, .environment = environment_with(launch.environment), .guard = guard_};
  for (const std::string& argument : launch.argv) setup.argv.push_back(const_cast<char*>(argument.c_str()));
  setup.argv.push_back(nullptr);

  alignas(16) std::array<char, 65536> stack;
  int pidfd = -1;
  const auto start = [&](int flags) {
    return clone(become_program, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | SIGCHLD | flags, &setup, &pidfd);
  };
  pid_ = start(CLONE_PIDFD);
  if (pid_ < 0 && errno == EINVAL) {  // qemu-user 7 refuses that flag
    pid_ = start(0);
    if (pid_ > 0) pidfd = static_cast<int>(syscall(SYS_pidfd_open, pid_, 0));
    if (pid_ > 0 && pidfd < 0) setup.error = errno;
  }
  if (pid_ < 0 && guard_ != nullptr) *guard_ = 0;
  if (pid_ < 0) throw Error("cannot start {}: {}", launch.program, errno_text());
  exit_descriptor_ = Descriptor(pidfd);
  if (setup.error != 0) {
    kill();
    wait();
    errno = setup.error;
    throw Error("cannot start {}: {}{}", launch.program, errno_text(),
                setup.error == ENOEXEC ? "; a script needs a first line such as #!/bin/sh" : "");
  }
}

Process::~Process() {
  if (pid_ < 0) return;
  kill();
  wait();
}

void Process::kill() const {
  if (pid_ > 0) ::kill(-pid_, SIGKILL);
}

int Process::wait() {
  // The child is left unreaped until its group is killed, so that its number cannot have been given to another.
  siginfo_t ended{};
  TEMP_FAILURE_RETRY(waitid(P_PID, pid_, &ended, WEXITED | WNOWAIT));
  kill();
  if (guard_ != nullptr) *guard_ = 0;
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0));
  pid_ = -1;
  return status;
}

std::string describe_exit(int wait_status) {
  if (WIFEXITED(wait_status)) return fmt::format("exit status {}", WEXITSTATUS(wait_status));
  const char* name = sigabbrev_np(WTERMSIG(wait_status));
  return name != nullptr ? fmt::format("killed by SIG{}", name)
                         : fmt::format("killed by signal {}", WTERMSIG(wait_status));
}

std::string inherited_search_path() {
  const char* const path = std::getenv("PATH");
  return path != nullptr ? path : "/usr/bin:/bin";
}

std::string find_program(const std::string& name, const std::string& cwd, std::string_view path) {
  const auto executable = [&](std::string_view folder) {
    std::string candidate = std::filesystem::path(cwd) / folder / name;
    struct stat status{};
    const bool found =
        stat(candidate.c_str(), &status) == 0 && S_ISREG(status.st_mode) && access(candidate.c_str(), X_OK) == 0;
    return found ? candidate : std::string();
  };
  if (name.find('/') != std::string::npos) return executable("");
  for (std::size_t start = 0; start <= path.size();) {
    const std::size_t end = std::min(path.find(':', start), path.size());
    if (std::string found = executable(path.substr(start, end - start)); !found.empty()) return found;
    start = end + 1;
  }
  return {};
}

}  // namespace triroute

#ifdef __SANITIZE_THREAD__
// Other files follow this one in its unit.
#undef clone
#undef dup2
#undef open
#endif
