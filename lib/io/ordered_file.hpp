#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "core/range.hpp"
#include "io/file.hpp"

namespace triroute {

/// A file that takes the bytes of item ranges in any order, from any thread, and holds them in input order.
/// Ranges that arrive early wait in memory, and past a bound on disk.
class OrderedFile {
 public:
  OrderedFile(const std::string& path, std::string overflow_path, std::size_t memory_bound);

  /// Keeps the first `size` bytes free for `write_header`. Call it before any `add` that has bytes.
  void reserve_header(std::size_t size);
  void write_header(std::string header) const;

  /// Every item is added exactly once, with no bytes where it failed.
  void add(Range range, std::vector<Bytes> parts);

 private:
  struct Piece {
    std::int64_t end = 0;
    std::uint64_t size = 0;
    std::vector<Bytes> parts;
    std::optional<std::uint64_t> overflow_offset;
  };

  void write(std::uint64_t offset, const Piece& piece) const;

  File file_;
  std::string overflow_path_;
  std::size_t memory_bound_;

  std::mutex mutex_;
  std::optional<File> overflow_;
  std::map<std::int64_t, Piece> early_;
  std::int64_t next_item_ = 0;
  std::uint64_t size_ = 0;
  std::uint64_t overflow_size_ = 0;
  std::uint64_t held_ = 0;
};

}  // namespace triroute
