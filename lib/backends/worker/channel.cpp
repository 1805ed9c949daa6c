#include "backends/worker/channel.hpp"

#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace triroute::worker {
namespace {

constexpr std::size_t kSmallestRegion = std::size_t{1} << 16;

Bytes map_shared(const Descriptor& memory, int protection) {
  const std::size_t size = lseek(memory.get(), 0, SEEK_END);
  void* const start = mmap(nullptr, size, protection, MAP_SHARED, memory.get(), 0);
  if (start == MAP_FAILED) throw Error("cannot map {} bytes of shared memory: {}", size, errno_text());
  return {{static_cast<std::byte*>(start), [size](std::byte* data) { munmap(data, size); }}, size};
}

/// A message header for one number and one descriptor.
struct Envelope {
  explicit Envelope(std::uint64_t& number) : content{&number, sizeof number} {}
  Envelope(const Envelope&) = delete;

  iovec content;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{.msg_iov = &content, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

bool other_end_closed() { return errno == EPIPE || errno == ECONNRESET; }

}  // namespace

std::pair<Descriptor, Descriptor> socket_pair(int type) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw Error("cannot make a socket for a worker: {}", errno_text());
  }
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

bool send_packet(const Descriptor& socket, std::uint64_t number, const Descriptor& attached) {
  Envelope envelope(number);
  if (attached) {
    const int fd = attached.get();
    cmsghdr* const rights = CMSG_FIRSTHDR(&envelope.header);
    rights->cmsg_len = CMSG_LEN(sizeof fd);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), &fd, sizeof fd);
  } else {
    envelope.header.msg_controllen = 0;
  }
  if (TEMP_FAILURE_RETRY(sendmsg(socket.get(), &envelope.header, MSG_NOSIGNAL)) >= 0) return true;
  if (other_end_closed()) return false;
  throw Error("cannot write to a worker's socket: {}", errno_text());
}

std::optional<Packet> receive_packet(const Descriptor& socket) {
  Packet packet;
  Envelope envelope(packet.number);
  const ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket.get(), &envelope.header, MSG_CMSG_CLOEXEC));
  if (got == 0 || (got < 0 && other_end_closed())) return std::nullopt;
  if (got < 0) throw Error("cannot read a worker's socket: {}", errno_text());
  if ((envelope.header.msg_flags & MSG_CTRUNC) != 0) {
    throw Error("cannot read a worker's socket: too many open files; raise `ulimit -n`");
  }
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header)) {
    int fd = -1;
    std::memcpy(&fd, CMSG_DATA(rights), sizeof fd);
    packet.attached = Descriptor(fd);
  }
  return packet;
}

Tensor own_copy(const Tensor& received) {
  Tensor copy{received.dtype, received.shape, Bytes::allocate(received.bytes.size())};
  std::copy_n(received.bytes.data(), received.bytes.size(), copy.bytes.data());
  return copy;
}

std::byte* Channel::reserve(std::size_t size) {
  if (size > outgoing_.size()) {
    // Room to grow costs nothing until it is touched.
    Descriptor memory(memfd_create("triroute", MFD_CLOEXEC));
    if (!memory || ftruncate(memory.get(), std::max(size + size / 2, kSmallestRegion)) != 0) {
      throw Error("cannot share {} bytes with a worker: {}", size, errno_text());
    }
    outgoing_ = map_shared(memory, PROT_READ | PROT_WRITE);
    unshared_ = std::move(memory);
  }
  return outgoing_.data();
}

bool Channel::announce(std::size_t size) { return send_packet(socket_, size, std::exchange(unshared_, {})); }

std::optional<Bytes> Channel::receive_bytes() {
  const auto packet = receive_packet(socket_);
  if (!packet) return std::nullopt;
  if (packet->attached) incoming_ = map_shared(packet->attached, PROT_READ);
  return incoming_.slice(0, std::min<std::size_t>(packet->number, incoming_.size()));
}

}  // namespace triroute::worker
