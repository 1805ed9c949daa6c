#include "io/interrupt.hpp"

#include <sys/eventfd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <initializer_list>

#include "core/error.hpp"

namespace triroute {
namespace {

std::atomic<int> caught = 0;
std::atomic<int> descriptor = -1;

void note(int signal_number) {
  caught = signal_number;
  eventfd_write(descriptor, 1);
}

}  // namespace

void watch_for_interrupts() {
  if (descriptor >= 0) return;
  descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  // Past a limit on file size, a write should fail as on a full disk. Unlike ignoring it, this is not inherited.
  std::signal(SIGXFSZ, [](int /*signal*/) {});
  struct sigaction action{};
  action.sa_handler = note;
  action.sa_flags = SA_RESTART | SA_RESETHAND;
  for (const int signal_number : {SIGINT, SIGQUIT, SIGTERM, SIGHUP}) {
    struct sigaction inherited{};
    sigaction(signal_number, &action, &inherited);
    // nohup works by ignoring this one.
    if (signal_number == SIGHUP && inherited.sa_handler == SIG_IGN) sigaction(signal_number, &inherited, nullptr);
  }
}

int caught_signal() { return caught; }

std::string interrupt_cause() { return fmt::format("the run was stopped by SIG{}", sigabbrev_np(caught)); }

void stop_if_interrupted() {
  if (caught != 0) throw Failure(Verdict::error, interrupt_cause());
}

int interrupt_descriptor() { return descriptor; }

}  // namespace triroute
