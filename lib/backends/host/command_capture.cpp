#include "backends/host/command_capture.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "core/clock.hpp"
#include "core/quantity.hpp"
#include "io/interrupt.hpp"
#include "io/temporary.hpp"

namespace triroute {
namespace {

constexpr std::size_t kLongestHeldOutput = 1 << 20;
constexpr std::size_t kLongestMessages = 1 << 16;

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error("cannot make a pipe: {}", errno_text());
    ours = Descriptor(ends[0]);
    theirs = Descriptor(ends[1]);
  }

  Descriptor ours;
  Descriptor theirs;
};

/// Appends what is waiting to `text`; false at the end of the stream.
bool read_more(int fd, std::string& text) {
  std::array<char, 65536> block;
  const ssize_t got = TEMP_FAILURE_RETRY(read(fd, block.data(), block.size()));
  if (got < 0) throw Error("cannot read a command's output: {}", errno_text());
  text.append(block.data(), got);
  return got > 0;
}

/// A command's stdout, which moves to a file once it is long.
class Output {
 public:
  explicit Output(const std::string& scratch_folder) : scratch_folder_(scratch_folder) {}

  bool read_from(int fd) {
    const bool more = read_more(fd, held_);
    if (held_.size() > kLongestHeldOutput) flush();
    return more;
  }

  Blob take() {
    if (!file_) return {.bytes = Bytes(std::move(held_))};
    flush();
    return {.path = file_->path(), .lease = lease_};
  }

 private:
  void flush() {
    if (!file_) {
      file_ = File::create(unique_path(scratch_folder_, ".stdout"));
      lease_ = remove_later(file_->path());
    }
    const Bytes bytes(std::exchange(held_, {}));
    file_->write(std::exchange(written_, written_ + bytes.size()), {&bytes, 1});
  }

  const std::string& scratch_folder_;
  std::string held_;
  std::optional<File> file_;
  std::shared_ptr<void> lease_;
  std::uint64_t written_ = 0;
};

}  // namespace

Captured run_captured(Launch launch, const CaptureOptions& options) {
  Pipe out;
  Pipe messages;
  launch.descriptors = {{(options.keep_stdout ? out : messages).theirs.get(), STDOUT_FILENO},
                        {messages.theirs.get(), STDERR_FILENO}};
  Process process(launch);
  out.theirs = {};
  messages.theirs = {};

  enum Watched { kOut, kMessages, kExit, kCancel, kInterrupt };
  std::array<pollfd, 5> watched{{{out.ours.get(), POLLIN},
                                 {messages.ours.get(), POLLIN},
                                 {process.exit_descriptor(), POLLIN},
                                 {options.cancel_descriptor, POLLIN},
                                 {interrupt_descriptor(), POLLIN}}};
  const double limit = steady_seconds() + options.timeout;
  Output output(options.scratch_folder);
  Captured captured;
  while (watched[kOut].fd >= 0 || watched[kMessages].fd >= 0 || watched[kExit].fd >= 0) {
    const double left = options.timeout > 0 ? limit - steady_seconds() : 3600;
    if (left <= 0) {
      throw Error("{}: stopped at its timeout of {}{}", launch.argv.front(), format_quantity(options.timeout, "s"),
                  watched[kExit].fd < 0 ? "; it had ended, but something that it started still held its output" : "");
    }
    if (poll(watched.data(), watched.size(), static_cast<int>(std::ceil(std::min(left, 3600.0) * 1000))) <= 0) continue;
    if (watched[kCancel].revents != 0 || watched[kInterrupt].revents != 0)
      throw Error("{}: stopped with the run", launch.argv.front());
    if (watched[kOut].revents != 0 && !output.read_from(watched[kOut].fd)) watched[kOut].fd = -1;
    if (watched[kMessages].revents != 0 && !read_more(watched[kMessages].fd, captured.messages))
      watched[kMessages].fd = -1;
    if (watched[kExit].revents != 0) watched[kExit].fd = -1;
    if (captured.messages.size() > 2 * kLongestMessages)
      captured.messages.replace(0, captured.messages.size() - kLongestMessages, "...");
  }
  captured.wait_status = process.wait();
  captured.output = output.take();
  return captured;
}

}  // namespace triroute
