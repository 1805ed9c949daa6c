// Where the rows of a pass's result go.
#pragma once

#include <atomic>

#include "backends/host/pixel_rows.hpp"
#include "io/file.hpp"

namespace triroute {

/// The place of a whole result: in memory, or else in a file from `offset` on.
struct ResultPlace {
  std::uint8_t* memory = nullptr;
  const File* file = nullptr;
  std::uint64_t offset = 0;
  std::atomic<double> seconds_writing = 0;  ///< summed over the bands
};

/// Takes a run of a result's rows, in order. Rows for a file gather in a strip that stays in cache.
class RowOutlet {
 public:
  /// For rows of `length` bytes, numbered as in the result.
  RowOutlet(ResultPlace& place, std::size_t length, std::size_t first_row, std::size_t count, Scratch& scratch);

  /// Where to make the next row. `kRowSlack` bytes follow it.
  std::uint8_t* room() const { return in_place() ? place_.memory + next_ : strip_ + (next_ - strip_start_); }
  /// Takes that row. Throws Error where the file cannot be written.
  void advance();

 private:
  /// A row is made in place while its slack falls on later rows of this run.
  bool in_place() const { return place_.memory != nullptr && next_ + length_ + kRowSlack <= end_; }
  void pass_on(std::size_t until);

  ResultPlace& place_;
  std::size_t length_;
  std::size_t next_;  ///< these three count from the start of the result
  std::size_t end_;
  std::size_t strip_start_;
  std::uint8_t* strip_;
};

}  // namespace triroute
