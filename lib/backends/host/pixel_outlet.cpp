#include "backends/host/pixel_outlet.hpp"

#include <cstring>

#include "core/clock.hpp"

namespace triroute {
namespace {

/// Half of a core's own cache. Writes end on multiples of it, which lets the kernel take them in large pages.
constexpr std::size_t kStripBytes = std::size_t{1} << 19;

}  // namespace

RowOutlet::RowOutlet(ResultPlace& place, std::size_t length, std::size_t first_row, std::size_t count, Scratch& scratch)
    : place_(place),
      length_(length),
      next_(first_row * length),
      end_(next_ + count * length),
      strip_start_(next_),
      strip_(scratch.rows(length + (place.file != nullptr ? kStripBytes : 0))) {}

void RowOutlet::advance() {
  if (place_.memory != nullptr) {
    if (!in_place()) std::memcpy(place_.memory + next_, strip_, length_);
    strip_start_ = next_ += length_;
    return;
  }
  next_ += length_;
  const std::size_t past_boundary = (place_.offset + next_) % kStripBytes;
  if (next_ == end_) {
    pass_on(end_);
  } else if (past_boundary < next_ - strip_start_) {
    pass_on(next_ - past_boundary);
  }
}

void RowOutlet::pass_on(std::size_t until) {
  const double began = steady_seconds();
  const std::size_t size = until - strip_start_;
  place_.file->fill(place_.offset + strip_start_, std::as_bytes(std::span(strip_, size)));
  std::memmove(strip_, strip_ + size, next_ - until);
  strip_start_ = until;
  place_.seconds_writing += steady_seconds() - began;
}

}  // namespace triroute
