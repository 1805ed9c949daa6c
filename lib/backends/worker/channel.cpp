#include "backends/worker/channel.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

namespace triroute::worker {
namespace {

constexpr std::size_t kSmallestRegion = std::size_t{1} << 16;

/// A packet's number.
struct Announcement {
  std::uint64_t region : 2;
  std::uint64_t is_loan : 1;
  std::uint64_t held : 4;  ///< a bit for each of the receiver's regions that the sender still has on loan
  std::uint64_t start : 57;
};

Bytes map_shared(const Descriptor& memory, int protection) {
  const std::size_t size = lseek(memory.get(), 0, SEEK_END);
  void* const start = mmap(nullptr, size, protection, MAP_SHARED, memory.get(), 0);
  if (start == MAP_FAILED) throw Error("cannot map {} bytes of shared memory: {}", size, errno_text());
  return {{static_cast<std::byte*>(start), [size](std::byte* data) { munmap(data, size); }}, size};
}

void protect(const Bytes& memory, int protection) {
  if (mprotect(memory.data(), memory.size(), protection) != 0)
    throw Error("cannot protect {} bytes of shared memory: {}", memory.size(), errno_text());
}

}  // namespace

Channel::Outgoing& Channel::outgoing() { return outgoing_[std::countr_one(lent_)]; }

void Channel::replace_outgoing(std::size_t size) {
  // Room to grow costs nothing until it is touched.
  Descriptor file(memfd_create("triroute", MFD_CLOEXEC));
  if (!file || ftruncate(file.get(), std::max(size + size / 2, kSmallestRegion)) != 0)
    throw Error("cannot share {} bytes with a worker: {}", size, errno_text());
  outgoing() = {map_shared(file, PROT_READ | PROT_WRITE), std::move(file)};
  madvise(outgoing().memory.data(), size, MADV_POPULATE_WRITE);  // quicker than a fault for each page
  start_ = 0;
}

std::optional<Bytes> Channel::make_room(std::size_t size) {
  // A spare page follows, so that a kernel that overruns one tensor by a little does not write into the next.
  static const std::size_t kPage = sysconf(_SC_PAGESIZE);
  const std::size_t taken = (size + 2 * kPage - 1) / kPage * kPage;
  if (start_ + taken > outgoing().memory.size()) {
    if (start_ > 0) return std::nullopt;
    replace_outgoing(taken);
  }
  return outgoing().memory.slice(std::exchange(start_, start_ + taken), size);
}

bool Channel::announce(bool lends) {
  Outgoing& used = outgoing();
  Announcement announcement{};
  announcement.region = std::countr_one(lent_);
  announcement.start = std::exchange(start_, 0);
  for (std::size_t region = 0; region < kRegions; ++region)
    announcement.held |= incoming_[region].loan.expired() ? 0U : 1U << region;
  if (lends && announcement.region + 1U < kRegions) {
    protect(used.memory, PROT_READ);
    lent_ |= 1U << announcement.region;
    announcement.is_loan = 1;
  }
  return send_packet(socket_, std::bit_cast<std::uint64_t>(announcement), std::exchange(used.unshared, {}));
}

std::optional<Decoder> Channel::receive_content() {
  const auto packet = receive_packet(socket_);
  if (!packet) return std::nullopt;
  const auto announcement = std::bit_cast<Announcement>(packet->number);
  const auto held = static_cast<unsigned>(announcement.held);
  for (unsigned returned = lent_ & ~held; returned != 0; returned &= returned - 1)
    protect(outgoing_[std::countr_zero(returned)].memory, PROT_READ | PROT_WRITE);
  lent_ &= held;

  Incoming& incoming = incoming_[announcement.region];
  if (packet->attached) incoming.memory = map_shared(packet->attached, PROT_READ);
  received_loan_ = announcement.is_loan != 0;
  if (!received_loan_) return Decoder(incoming.memory, announcement.start);
  const auto loan = std::make_shared<const Bytes>(incoming.memory);
  incoming.loan = loan;
  return Decoder({{loan, loan->data()}, loan->size()}, announcement.start);
}

Tensor Channel::keep(const Tensor& received) const {
  if (received_loan_) return received;
  Tensor copy{received.dtype, received.shape, Bytes::allocate(received.bytes.size())};
  std::copy_n(received.bytes.data(), received.bytes.size(), copy.bytes.data());
  return copy;
}

}  // namespace triroute::worker
