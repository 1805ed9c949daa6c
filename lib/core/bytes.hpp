#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

namespace triroute {

/// A run of bytes that keeps its storage alive. Copies and slices share that storage; only its maker writes to it.
class Bytes {
 public:
  Bytes() = default;
  Bytes(std::shared_ptr<std::byte> data, std::size_t size) : data_(std::move(data)), size_(size) {}
  explicit Bytes(std::string text);

  /// Uninitialised, and aligned to a cache line unless it is smaller than a few of them.
  static Bytes allocate(std::size_t size);
  /// The same, but in whole huge pages from 1 MiB up: for memory that is read over and over.
  static Bytes allocate_huge(std::size_t size);

  std::byte* data() const { return data_.get(); }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::string_view view() const { return {reinterpret_cast<const char*>(data()), size_}; }
  Bytes slice(std::size_t offset, std::size_t size) const { return {{data_, data() + offset}, size}; }

 private:
  std::shared_ptr<std::byte> data_;
  std::size_t size_ = 0;
};

}  // namespace triroute
