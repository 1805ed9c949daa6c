#pragma once

#include <algorithm>

#include "backends/host/pixel_rows.hpp"

namespace triroute {

/// Asks memory for the image's coming rows a little after each stage. A core can await only a few cache lines at once,
/// so the first stage alone would stall on them, and memory would then idle through all the others.
class Readahead {
 public:
  Readahead(const std::uint8_t* pixels, ImageSize size, const Window& window, std::size_t stages)
      : left_edge_(pixels + window.x.begin * size.channels),
        stride_(size.row_bytes()),
        length_(window.x.size() * size.channels),
        end_row_(window.y.end),
        share_(length_ / stages + kLine) {}

  /// The image's row `y` is being read.
  void reached(int y) {
    constexpr int kRowsAhead = 2;
    if (y + kRowsAhead >= end_row_) return;
    row_ = left_edge_ + (y + kRowsAhead) * stride_;
    fetched_ = 0;
  }

  void fetch_some() {
    for (const std::size_t end = std::min(fetched_ + share_, length_); fetched_ < end; fetched_ += kLine)
      __builtin_prefetch(row_ + fetched_, 0, 2);
  }

 private:
  static constexpr std::size_t kLine = 64;

  Row left_edge_;
  std::size_t stride_;
  std::size_t length_;
  int end_row_;
  std::size_t share_;
  Row row_ = nullptr;
  std::size_t fetched_ = length_;
};

/// The rows of `source`, with `action(y)` after each.
template <typename Action>
RowSourcePtr rows_then(RowSourcePtr source, Action action) {
  return rows_from([source = std::move(source), action](int y, std::uint8_t* room) {
    const Row row = source->get(y, room);
    action(y);
    return row;
  });
}

}  // namespace triroute
