// Messages between two processes: their content lies in shared memory, and a socket announces them.
#pragma once

#include <optional>
#include <utility>

#include "backends/worker/wire.hpp"
#include "core/tensor.hpp"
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

/// A received tensor, out of the memory that the next message overwrites.
Tensor own_copy(const Tensor& received);

/// One end of a connection. The two ends take turns, so sending never blocks.
class Channel {
 public:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  /// Readable when `receive` will not block.
  int descriptor() const { return socket_.get(); }

  /// False where the other end is closed.
  template <typename Message>
  bool send(const Message& message) {
    return announce(encode(message, [this](std::size_t size) { return reserve(size); }));
  }

  /// Nothing where the other end is closed. The other end's next message overwrites this one's tensors.
  template <typename Message>
  std::optional<Message> receive() {
    auto content = receive_bytes();
    return content ? std::optional(Decoder(std::move(*content)).next<Message>()) : std::nullopt;
  }

 private:
  std::byte* reserve(std::size_t size);
  bool announce(std::size_t size);
  std::optional<Bytes> receive_bytes();

  Descriptor socket_;
  Bytes outgoing_;
  Descriptor unshared_;  ///< the memory behind `outgoing_`, until the other end has been given it
  Bytes incoming_;
};

}  // namespace triroute::worker
