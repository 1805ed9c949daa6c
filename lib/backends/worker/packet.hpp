// The sockets between triroute and its workers.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "io/file.hpp"

namespace triroute::worker {

/// Packets need the `type` SOCK_SEQPACKET.
std::pair<Descriptor, Descriptor> socket_pair(int type);

/// All that ever goes through a socket.
struct Packet {
  std::uint64_t number = 0;
  Descriptor attached;
};

/// Attaches a copy of `attached`, unless that is empty. False where the other end is closed.
bool send_packet(const Descriptor& socket, std::uint64_t number, const Descriptor& attached);
/// Blocks. Nothing where the other end is closed.
std::optional<Packet> receive_packet(const Descriptor& socket);

}  // namespace triroute::worker
