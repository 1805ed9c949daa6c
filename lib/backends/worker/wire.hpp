// Plain values as bytes, between two processes of one build. A struct takes part by an overload of `fields`.
#pragma once

#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <variant>
#include <vector>

#include "core/bytes.hpp"
#include "core/error.hpp"

namespace triroute::worker {

/// Lets overloads of `fields` be found in this namespace, whichever one the struct is in.
struct Wire {};

/// Where the elements of a tensor start: on a cache line, so that they can be used in place.
constexpr std::size_t aligned(std::size_t offset) { return (offset + 63) / 64 * 64; }

class Encoder {
 public:
  /// With no `target`, it only counts.
  explicit Encoder(std::byte* target = nullptr) : target_(target) {}
  std::size_t size() const { return size_; }

  template <typename T>
  void put(const T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      append(&value, sizeof value);
    } else {
      std::apply([this](const auto&... field) { (put(field), ...); }, fields(Wire{}, const_cast<T&>(value)));
    }
  }
  void put(const std::string& text) {
    put(text.size());
    append(text.data(), text.size());
  }
  void put(const Bytes& bytes) {
    put(bytes.size());
    size_ = aligned(size_);
    append(bytes.data(), bytes.size());
  }
  template <typename T>
  void put(const std::vector<T>& values) {
    put(values.size());
    for (const T& value : values) put(value);
  }
  template <typename Key, typename Value>
  void put(const std::map<Key, Value>& entries) {
    put(entries.size());
    for (const auto& [key, value] : entries) {
      put(key);
      put(value);
    }
  }
  template <typename T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }
  template <typename... Ts>
  void put(const std::variant<Ts...>& choice) {
    put(choice.index());
    std::visit([this](const auto& value) { put(value); }, choice);
  }

 private:
  void append(const void* data, std::size_t size) {
    if (target_ != nullptr && size > 0) std::memcpy(target_ + size_, data, size);
    size_ += size;
  }

  std::byte* target_;
  std::size_t size_ = 0;
};

/// Throws Error rather than read past the end. The tensors that it yields are slices of its source.
class Decoder {
 public:
  explicit Decoder(Bytes source) : source_(std::move(source)) {}

  template <typename T>
  T next() {
    T value{};
    get(value);
    return value;
  }

 private:
  template <typename T>
  void get(T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      std::memcpy(&value, source_.data() + skip(sizeof value), sizeof value);
    } else {
      std::apply([this](auto&... field) { (get(field), ...); }, fields(Wire{}, value));
    }
  }
  void get(std::string& text) {
    const auto size = next<std::size_t>();
    text = source_.view().substr(skip(size), size);
  }
  void get(Bytes& bytes) {
    const auto size = next<std::size_t>();
    skip(aligned(offset_) - offset_);
    bytes = source_.slice(skip(size), size);
  }
  template <typename T>
  void get(std::vector<T>& values) {
    for (auto left = next<std::size_t>(); left > 0; --left) values.push_back(next<T>());
  }
  template <typename Key, typename Value>
  void get(std::map<Key, Value>& entries) {
    for (auto left = next<std::size_t>(); left > 0; --left) get(entries[next<Key>()]);
  }
  template <typename T>
  void get(std::optional<T>& value) {
    if (next<std::uint8_t>() != 0) value = next<T>();
  }
  template <typename... Ts>
  void get(std::variant<Ts...>& choice) {
    const auto wanted = next<std::size_t>();
    std::size_t index = 0;
    require(((index++ == wanted && (choice = next<Ts>(), true)) || ...));
  }

  /// Returns the offset of what was skipped.
  std::size_t skip(std::size_t size) {
    require(size <= source_.size() - offset_);
    return std::exchange(offset_, offset_ + size);
  }
  static void require(bool holds) {
    if (!holds) throw Error("a worker's message is damaged");
  }

  Bytes source_;
  std::size_t offset_ = 0;
};

/// Encodes `value` into the memory that `reserve(size)` gives, and returns that size.
template <typename T, typename Reserve>
std::size_t encode(const T& value, Reserve reserve) {
  Encoder counter;
  counter.put(value);
  Encoder(reserve(counter.size())).put(value);
  return counter.size();
}

}  // namespace triroute::worker
