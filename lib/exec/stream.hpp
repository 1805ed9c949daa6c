#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "core/range.hpp"
#include "io/file.hpp"
#include "work/item.hpp"

namespace triroute::exec {

/// One job's results on their way to one operand of another. It never blocks: what has to wait long waits on disk.
class Stream {
 public:
  /// Past `memory_bound` bytes everything spills, asked or not.
  Stream(std::string scratch_folder, std::string blob_extension, double memory_bound)
      : scratch_folder_(std::move(scratch_folder)),
        blob_extension_(std::move(blob_extension)),
        memory_bound_(memory_bound) {}

  void put(std::int64_t first, std::vector<Item> items, bool spill);
  /// The items must all have been put, and not yet taken.
  std::vector<Item> take(Range range);

 private:
  struct Piece {
    std::int64_t count = 0;
    std::vector<Item> items;  ///< empty while they are on disk
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
  };

  void hold(std::int64_t first, std::vector<Item> items);

  std::string scratch_folder_;
  std::string blob_extension_;
  double memory_bound_;
  std::mutex mutex_;
  std::map<std::int64_t, Piece> pieces_;
  std::size_t held_ = 0;
  std::optional<File> disk_;
  std::uint64_t disk_size_ = 0;
};

}  // namespace triroute::exec
