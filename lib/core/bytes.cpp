#include "core/bytes.hpp"

#include <sys/mman.h>

#include <cstdint>

namespace triroute {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20;

/// A large array is faulted in, and walked, much faster in huge pages. Its ragged ends stay in small ones.
void prefer_huge_pages(std::byte* data, std::size_t size) {
  if (size < 2 * kHugePage) return;
  const std::size_t lead = -reinterpret_cast<std::uintptr_t>(data) % kHugePage;
  madvise(data + lead, (size - lead) / kHugePage * kHugePage, MADV_HUGEPAGE);
}

}  // namespace

Bytes::Bytes(std::string text) : size_(text.size()) {
  const auto owner = std::make_shared<std::string>(std::move(text));
  data_ = {owner, reinterpret_cast<std::byte*>(owner->data())};
}

Bytes Bytes::allocate(std::size_t size) {
  const std::size_t alignment = size < 256 ? 16 : 64;
  const auto owner = std::make_shared_for_overwrite<std::byte[]>(size + alignment);
  const std::size_t padding = -reinterpret_cast<std::uintptr_t>(owner.get()) % alignment;
  prefer_huge_pages(owner.get(), size);
  return {{owner, owner.get() + padding}, size};
}

Bytes Bytes::allocate_huge(std::size_t size) {
  if (size < kHugePage / 2) return allocate(size);
  const Bytes roomy = allocate((size + kHugePage - 1) / kHugePage * kHugePage + kHugePage);
  return roomy.slice(-reinterpret_cast<std::uintptr_t>(roomy.data()) % kHugePage, size);
}

}  // namespace triroute
