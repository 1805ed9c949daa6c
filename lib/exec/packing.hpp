// Values and items as bytes, for triroute's own files on this kind of machine.
#pragma once

#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "work/item.hpp"

namespace triroute::exec {

class Packer {
 public:
  template <typename T>
    requires std::is_trivially_copyable_v<T>
  void value(const T& value) {
    small_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void text(std::string_view text);
  void type(const TensorType& type);
  /// Of a blob, only content that is in memory. Large tensors are shared, not copied.
  void item(const Item& item);

  /// Padded, so that tensors stay aligned where another pack follows.
  std::vector<Bytes> finish();

 private:
  void align();
  void data(const Bytes& bytes);

  std::vector<Bytes> parts_;
  std::size_t parts_size_ = 0;
  std::string small_;
};

/// Throws Error where the bytes are not what a Packer made. Tensors stay in place.
class Unpacker {
 public:
  explicit Unpacker(Bytes bytes, std::size_t position = 0) : bytes_(std::move(bytes)), position_(position) {}

  std::size_t position() const { return position_; }

  template <typename T>
    requires std::is_trivially_copyable_v<T>
  T value() {
    T value;
    std::memcpy(&value, bytes_.data() + advance(sizeof value), sizeof value);
    return value;
  }
  std::string text();
  TensorType type();
  Item item();
  Bytes take(std::size_t size) { return bytes_.slice(advance(size), size); }

 private:
  std::size_t advance(std::size_t size);
  Bytes data();

  Bytes bytes_;
  std::size_t position_;
};

std::size_t total_size(std::span<const Bytes> parts);

}  // namespace triroute::exec
