// Plain values as bytes, between two processes of one build. A struct takes part by an overload of `fields`.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "core/bytes.hpp"
#include "core/error.hpp"

namespace triroute::worker {

/// Lets overloads of `fields` be found in this namespace, whichever one the struct is in.
struct Wire {};

class Encoder {
 public:
  /// Writes from `start` on, and past the end of `target` only counts. Bytes that lie before `start` stay where they
  /// are.
  explicit Encoder(std::span<std::byte> target = {}, std::size_t start = 0)
      : target_(target), start_(start), size_(start) {}
  std::size_t size() const { return size_; }

  template <typename T>
  void put(const T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      append(&value, sizeof value);
    } else {
      std::apply([&](const auto&... field) { (put(field), ...); }, fields(Wire{}, const_cast<T&>(value)));
    }
  }
  void put(const std::string& text) {
    put(text.size());
    append(text.data(), text.size());
  }
  void put(const Bytes& bytes) {
    put(bytes.size());
    const std::size_t offset =
        reinterpret_cast<std::uintptr_t>(bytes.data()) - reinterpret_cast<std::uintptr_t>(target_.data());
    if (offset < start_) return put(offset);
    // So that elements can be used in place: a cache line, and for an array what OpenCL's widest vector needs.
    const std::size_t alignment = bytes.size() < 4096 ? 64 : 128;
    const std::size_t aligned = (size_ + sizeof offset + alignment - 1) / alignment * alignment;
    put(aligned);
    size_ = aligned;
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
    std::visit([&](const auto& value) { put(value); }, choice);
  }

 private:
  void append(const void* data, std::size_t size) {
    if (size > 0 && size_ + size <= target_.size()) std::memcpy(&target_[size_], data, size);
    size_ += size;
  }

  std::span<std::byte> target_;
  std::size_t start_;
  std::size_t size_;
};

/// Throws Error rather than read past the end. The tensors that it yields are slices of its source.
class Decoder {
 public:
  explicit Decoder(Bytes source, std::size_t start = 0) : source_(std::move(source)) { skip(start); }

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
      std::apply([&](auto&... field) { (get(field), ...); }, fields(Wire{}, value));
    }
  }
  void get(std::string& text) {
    const auto size = next<std::size_t>();
    text = source_.view().substr(skip(size), size);
  }
  void get(Bytes& bytes) {
    const auto size = next<std::size_t>();
    const auto offset = next<std::size_t>();
    require(offset <= source_.size() && size <= source_.size() - offset);
    bytes = source_.slice(offset, size);
    offset_ = std::max(offset_, offset + size);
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

template <typename T>
std::string encoded(const T& value) {
  Encoder counter;
  counter.put(value);
  std::string content(counter.size(), '\0');
  Encoder(std::as_writable_bytes(std::span(content))).put(value);
  return content;
}

}  // namespace triroute::worker
