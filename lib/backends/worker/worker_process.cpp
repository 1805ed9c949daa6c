#include "backends/worker/worker_process.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <optional>

#include "backends/worker/packet.hpp"
#include "backends/worker/protocol.hpp"
#include "core/text.hpp"
#include "io/process.hpp"

namespace triroute::worker {
namespace {

constexpr std::size_t kOutputKept = 2000;
constexpr std::chrono::seconds kTimeToDie{5};

}  // namespace

/// Shared with the thread that starts the process and stays with it, since the process dies when that thread ends.
struct WorkerProcess::Watch {
  enum class State { starting, running, stopped, crashed };

  std::mutex mutex;
  std::condition_variable changed;
  State state = State::starting;
  std::optional<Process> process;
  std::optional<std::string> ending;  ///< set once the process is gone, or where it never started
  std::string output;
  const Descriptor ended{eventfd(0, EFD_CLOEXEC)};
  const bool echoes = std::getenv("TRIROUTE_DRIVER_OUTPUT") != nullptr;

  void live(const Launch& launch, const Descriptor& printed) {
    if (!start(launch)) return;
    std::array<pollfd, 2> events{{{process->exit_descriptor(), POLLIN, 0}, {printed.get(), POLLIN, 0}}};
    while (events[0].revents == 0) {
      poll(events.data(), events.size(), -1);
      if (!drain(printed)) events[1].fd = -1;
    }
    const std::lock_guard lock(mutex);
    ending = describe_exit(process->wait());
    leave_running(State::crashed);
    changed.notify_all();
  }

  bool start(const Launch& launch) {
    const std::lock_guard lock(mutex);
    try {
      process.emplace(launch);
    } catch (const Error& error) {
      ending = error.what();
    }
    state = process ? State::running : State::crashed;
    changed.notify_all();
    return process.has_value();
  }

  /// False once the worker has closed its output.
  bool drain(const Descriptor& printed) {
    std::array<char, 4096> block;
    ssize_t got = 0;
    while ((got = recv(printed.get(), block.data(), block.size(), MSG_DONTWAIT)) > 0) {
      if (echoes) std::fwrite(block.data(), 1, got, stderr);
      const std::lock_guard lock(mutex);
      output.append(block.data(), got);
      if (output.size() > kOutputKept) output.erase(0, output.size() - kOutputKept);
    }
    return got != 0;
  }

  /// The caller holds `mutex`.
  void leave_running(State next) {
    if (state != State::running) return;
    state = next;
    process->kill();
    eventfd_write(ended.get(), 1);
  }

  bool await_ending() {
    std::unique_lock lock(mutex);
    return changed.wait_for(lock, kTimeToDie, [this] { return ending.has_value(); });
  }
};

WorkerProcess::WorkerProcess(const WorkerCommand& command) : watch_(std::make_shared<Watch>()) {
  if (!watch_->ended) throw Error("cannot start the {} worker: {}", command.runtime, errno_text());
  auto [control, their_control] = socket_pair(SOCK_SEQPACKET);
  auto [printed, their_output] = socket_pair(SOCK_STREAM);
  control_ = std::move(control);
  Launch launch{.program = command.argv.front(),
                .argv = command.argv,
                .environment = command.environment,
                .descriptors = {{their_output.get(), STDOUT_FILENO},
                                {their_output.get(), STDERR_FILENO},
                                {their_control.get(), kControlDescriptor}}};
  watcher_ = std::thread(&Watch::live, watch_, std::move(launch), std::move(printed));

  std::unique_lock lock(watch_->mutex);
  watch_->changed.wait(lock, [this] { return watch_->state != Watch::State::starting; });
  if (!watch_->process) {
    watcher_.join();
    throw Error("{}", *watch_->ending);
  }
}

WorkerProcess::~WorkerProcess() {
  stop();
  if (watch_->await_ending()) {
    watcher_.join();
  } else {
    watcher_.detach();
  }
}

Descriptor WorkerProcess::connect() const {
  auto [ours, theirs] = socket_pair(SOCK_SEQPACKET);
  send_packet(control_, protocol_version(), theirs);
  return std::move(ours);
}

void WorkerProcess::stop() {
  const std::lock_guard lock(watch_->mutex);
  watch_->leave_running(Watch::State::stopped);
}

bool WorkerProcess::was_stopped() const {
  const std::lock_guard lock(watch_->mutex);
  return watch_->state == Watch::State::stopped;
}

bool WorkerProcess::alive() const {
  const std::lock_guard lock(watch_->mutex);
  return watch_->state == Watch::State::running;
}

int WorkerProcess::end_descriptor() const { return watch_->ended.get(); }

std::string WorkerProcess::last_words() {
  watch_->await_ending();
  const std::lock_guard lock(watch_->mutex);
  watch_->leave_running(Watch::State::crashed);
  const std::string_view printed = trim(watch_->output);
  return watch_->ending.value_or("it stopped answering") +
         (printed.empty() ? "" : "; it printed: " + printable(printed, true));
}

}  // namespace triroute::worker
