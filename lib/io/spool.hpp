#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace triroute {

class File;

/// A list of byte strings that moves to a nameless temporary file as it grows, so that its memory stays flat.
/// Safe to read from several threads while nothing is added.
class Spool {
 public:
  Spool() = default;
  Spool(Spool&&) = default;
  Spool& operator=(Spool&&) = default;
  void add(std::string record);

  std::int64_t size() const { return stored_count() + std::ssize(held_); }
  std::string operator[](std::int64_t index) const;
  /// Visits every record in bytewise order.
  void for_each_sorted(const std::function<void(const std::string&)>& visit) const;

 private:
  /// The records of one block, as last read by one reader.
  struct Window {
    std::uint64_t spool = 0;
    std::int64_t block = 0;
    std::vector<std::string> records;
  };

  std::int64_t stored_count() const;
  void store();
  const std::string& through(Window& window, std::int64_t index) const;
  /// Run i lies between `bounds[i]` and `bounds[i + 1]`, and is sorted.
  void merge(std::span<const std::int64_t> bounds, const std::function<void(const std::string&)>& visit) const;

  std::shared_ptr<const File> file_;
  std::uint64_t serial_ = 0;
  std::vector<std::uint64_t> block_ends_;
  std::vector<std::string> held_;  ///< those after the stored blocks
  std::size_t held_bytes_ = 0;
};

}  // namespace triroute
