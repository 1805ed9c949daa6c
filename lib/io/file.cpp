#include "io/file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <vector>

#include "core/error.hpp"
#include "io/interrupt.hpp"

namespace triroute {
namespace {

/// Below this, copying is cheaper than setting up and tearing down a mapping.
constexpr std::size_t kSmallestMapped = std::size_t{1} << 20;
const std::uintptr_t kPageSize = sysconf(_SC_PAGESIZE);

/// Touching a mapped file that has since been cut short raises SIGBUS. Supplying zeros lets the run go on to the
/// check of its sources, which names the file and keeps anything from being published.
void supply_missing_page(int signal_number, siginfo_t* info, void* /*context*/) {
  char* const address = static_cast<char*>(info->si_addr);
  char* const page = address - reinterpret_cast<std::uintptr_t>(address) % kPageSize;
  if (info->si_code != BUS_ADRERR ||
      mmap(page, kPageSize, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED) {
    signal(signal_number, SIG_DFL);
    raise(signal_number);
  }
}

Bytes map_range(int fd, std::uint64_t offset, std::size_t size) {
  [[maybe_unused]] static const int guarded = [] {
    struct sigaction action{};
    action.sa_sigaction = supply_missing_page;
    action.sa_flags = SA_SIGINFO;
    return sigaction(SIGBUS, &action, nullptr);
  }();
  const std::size_t lead = offset % kPageSize;
  void* const start = mmap(nullptr, lead + size, PROT_READ, MAP_PRIVATE, fd, offset - lead);
  if (start == MAP_FAILED) return {};
  const std::shared_ptr<std::byte> owner(static_cast<std::byte*>(start),
                                         [length = lead + size](std::byte* data) { munmap(data, length); });
  return Bytes(owner, lead + size).slice(lead, size);
}

Descriptor open_to_read(const std::string& path) {
  Descriptor descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!descriptor) throw Error("cannot read {}: {}", path, errno_text());
  return descriptor;
}

/// A pipe may never end, so waiting for one gives way to a signal.
ssize_t read_some(int fd, std::span<char> block) {
  std::array waits{pollfd{fd, POLLIN}, pollfd{interrupt_descriptor(), POLLIN}};
  if (poll(waits.data(), waits.size(), -1) < 0) return -1;
  if (waits.front().revents == 0) stop_if_interrupted();
  return ::read(fd, block.data(), block.size());
}

void read_blocks(int fd, const std::string& path, const std::function<void(std::string_view)>& visit) {
  std::array<char, 65536> block;
  while (const ssize_t got = read_some(fd, block)) {
    if (got < 0 && errno != EINTR) throw Error("cannot read {}: {}", path, errno_text());
    if (got > 0) visit({block.data(), static_cast<std::size_t>(got)});
  }
}

std::string read_to_end(int fd, const std::string& path, std::size_t limit) {
  const auto check_length = [&](std::size_t length) {
    if (length > limit) throw Error("{} is larger than the limit of {} MiB", path, limit >> 20);
  };
  if (struct stat status{}; fstat(fd, &status) == 0) check_length(status.st_size);
  std::string text;
  read_blocks(fd, path, [&](std::string_view block) { check_length(text.append(block).size()); });
  return text;
}

void write_all(int fd, const std::string& path, std::uint64_t offset, std::span<iovec> left) {
  while (!left.empty()) {
    const ssize_t wrote = pwritev(fd, left.data(), std::min<std::size_t>(left.size(), IOV_MAX), offset);
    if (wrote < 0 && errno != EINTR) throw Error("cannot write {}: {}", path, errno_text());
    std::size_t done = std::max<ssize_t>(wrote, 0);
    offset += done;
    for (; !left.empty() && done >= left.front().iov_len; left = left.subspan(1)) done -= left.front().iov_len;
    if (done > 0) left.front() = {static_cast<std::byte*>(left.front().iov_base) + done, left.front().iov_len - done};
  }
}

}  // namespace

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

File File::open(const std::string& path) { return {open_to_read(path), path}; }

File File::create(const std::string& path) {
  const auto attempt = [&] { return ::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666); };
  int fd = attempt();
  if (fd < 0 && errno == ENOENT) {
    std::error_code reported_below;
    std::filesystem::create_directories(std::filesystem::path(path).parent_path(), reported_below);
    fd = attempt();
  }
  if (fd < 0) throw Error("cannot create {}: {}", path, errno_text());
  return {Descriptor(fd), path};
}

std::uint64_t File::size() const {
  struct stat status{};
  if (fstat(descriptor_.get(), &status) != 0) throw Error("cannot read {}: {}", path_, errno_text());
  return status.st_size;
}

Bytes File::read(std::uint64_t offset, std::size_t size) const {
  if (size >= kSmallestMapped && offset + size <= this->size()) {
    if (Bytes mapped = map_range(descriptor_.get(), offset, size); !mapped.empty()) return mapped;
  }
  return copy(offset, size);
}

Bytes File::copy(std::uint64_t offset, std::size_t size) const {
  Bytes bytes = Bytes::allocate(size);
  for (std::size_t done = 0; done < size;) {
    const ssize_t got = pread(descriptor_.get(), bytes.data() + done, size - done, offset + done);
    if (got == 0) throw Error("cannot read {}: it ends early", path_);
    if (got < 0 && errno != EINTR) throw Error("cannot read {}: {}", path_, errno_text());
    done += std::max<ssize_t>(got, 0);
  }
  return bytes;
}

void File::write(std::uint64_t offset, std::span<const Bytes> parts) const {
  std::vector<iovec> pieces;
  for (const Bytes& part : parts) {
    if (part.empty()) continue;
    if (!pieces.empty() && static_cast<std::byte*>(pieces.back().iov_base) + pieces.back().iov_len == part.data()) {
      pieces.back().iov_len += part.size();
    } else {
      pieces.push_back({part.data(), part.size()});
    }
  }
  constexpr std::size_t kWorthReserving = 1 << 18;
  std::size_t total = 0;
  for (const iovec& piece : pieces) total += piece.iov_len;
  if (total >= kWorthReserving) reserve(offset, total);
  write_all(descriptor_.get(), path_, offset, pieces);
}

void File::reserve(std::uint64_t offset, std::uint64_t size) const {
  fallocate(descriptor_.get(), FALLOC_FL_KEEP_SIZE, offset, size);
}

void File::fill(std::uint64_t offset, std::span<const std::byte> bytes) const {
  iovec piece{const_cast<std::byte*>(bytes.data()), bytes.size()};
  write_all(descriptor_.get(), path_, offset, {&piece, 1});
}

void File::discard(std::uint64_t offset, std::uint64_t size) const {
  fallocate(descriptor_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, size);
}

Bytes read_file(const std::string& path) {
  const File file = File::open(path);
  return file.read(0, file.size());
}

std::string read_text(const std::string& path, std::size_t limit) {
  return read_to_end(open_to_read(path).get(), path, limit);
}

std::string read_stdin(std::size_t limit) { return read_to_end(STDIN_FILENO, "stdin", limit); }

void read_in_blocks(const std::string& path, const std::function<void(std::string_view)>& visit) {
  if (path.empty()) return read_blocks(STDIN_FILENO, "stdin", visit);
  read_blocks(open_to_read(path).get(), path, visit);
}

void replace_file(const std::string& path, std::string_view content) {
  const std::string draft = fmt::format("{}.{}.tmp", path, gettid());
  unlink(draft.c_str());
  try {
    const Bytes bytes{std::string(content)};
    File::create(draft).write(0, {&bytes, 1});
    if (rename(draft.c_str(), path.c_str()) != 0) throw Error("cannot write {}: {}", path, errno_text());
  } catch (const Error&) {
    unlink(draft.c_str());
    throw;
  }
}

std::string cache_folder() {
  if (const char* cache = std::getenv("XDG_CACHE_HOME"); cache != nullptr && *cache != 0) {
    return fmt::format("{}/triroute", cache);
  }
  const char* home = std::getenv("HOME");
  return home != nullptr && *home != 0 ? fmt::format("{}/.cache/triroute", home) : "";
}

}  // namespace triroute
