#include "backends/worker/packet.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "core/error.hpp"

namespace triroute::worker {
namespace {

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

}  // namespace triroute::worker
