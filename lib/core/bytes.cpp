#include "core/bytes.hpp"

#include <cstdint>

namespace triroute {

Bytes::Bytes(std::string text) : size_(text.size()) {
  const auto owner = std::make_shared<std::string>(std::move(text));
  data_ = {owner, reinterpret_cast<std::byte*>(owner->data())};
}

Bytes Bytes::allocate(std::size_t size) {
  const std::size_t alignment = size < 256 ? 16 : 64;
  const auto owner = std::make_shared_for_overwrite<std::byte[]>(size + alignment);
  const std::size_t padding = -reinterpret_cast<std::uintptr_t>(owner.get()) % alignment;
  return {{owner, owner.get() + padding}, size};
}

}  // namespace triroute
