// Messages between two processes: their content lies in shared memory, and a socket announces them.
#pragma once

#include <array>

#include "backends/worker/packet.hpp"
#include "backends/worker/wire.hpp"
#include "core/tensor.hpp"

namespace triroute::worker {

/// One end of a connection. The two ends take turns, so sending never blocks. What it receives is read-only.
class Channel {
 public:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  /// Readable when `receive` will not block.
  int descriptor() const { return socket_.get(); }

  /// Memory for a tensor of the next message, which then need not be copied. Uninitialised, and on pages of its own.
  /// Nothing where there is no room, which there will be in the next message that is like this one.
  std::optional<Bytes> make_room(std::size_t size);

  /// False where the other end is closed. With `to_keep`, a large message's memory is lent to the other end, and this
  /// process cannot write to it, even by accident, until that has let go of every tensor.
  template <typename Message>
  bool send(const Message& message, bool to_keep = false) {
    while (true) {
      const Bytes& memory = outgoing().memory;
      Encoder encoder({memory.data(), memory.size()}, start_);
      encoder.put(message);
      if (encoder.size() <= memory.size()) return announce(to_keep && encoder.size() >= kSmallestLoan);
      replace_outgoing(encoder.size());
    }
  }

  /// Nothing where the other end is closed. The other end's next message may overwrite this one's tensors.
  template <typename Message>
  std::optional<Message> receive() {
    std::optional<Decoder> decoder = receive_content();
    return decoder ? std::optional(decoder->next<Message>()) : std::nullopt;
  }

  /// A tensor of the last message, in memory that no other overwrites: a copy, unless that message was lent.
  Tensor keep(const Tensor& received) const;

 private:
  /// Each way. All but one can be out on loan.
  static constexpr std::size_t kRegions = 4;
  /// Below this, copying is cheaper than changing the protection of pages.
  static constexpr std::size_t kSmallestLoan = std::size_t{128} << 10;

  struct Outgoing {
    Bytes memory;
    Descriptor unshared;  ///< the file behind it, until the other end has been given that
  };
  struct Incoming {
    Bytes memory;
    std::weak_ptr<const Bytes> loan;
  };

  Outgoing& outgoing();
  void replace_outgoing(std::size_t size);
  bool announce(bool lends);
  std::optional<Decoder> receive_content();

  Descriptor socket_;
  std::array<Outgoing, kRegions> outgoing_;
  unsigned lent_ = 0;      ///< a bit for each of those
  std::size_t start_ = 0;  ///< of the next message, after the room that was made for its tensors
  std::array<Incoming, kRegions> incoming_;
  bool received_loan_ = false;
};

}  // namespace triroute::worker
