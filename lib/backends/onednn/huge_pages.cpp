#include "backends/onednn/huge_pages.hpp"

#include <sys/mman.h>

#include <cstdint>

namespace triroute::onednn {

Bytes allocate_huge(std::size_t size) {
  constexpr std::size_t kHugePage = 2 << 20;
  if (size < kHugePage / 2) return Bytes::allocate(size);
  const std::size_t whole_pages = (size + kHugePage - 1) / kHugePage * kHugePage;
  const Bytes roomy = Bytes::allocate(whole_pages + kHugePage);
  Bytes aligned = roomy.slice(-reinterpret_cast<std::uintptr_t>(roomy.data()) % kHugePage, size);
  madvise(aligned.data(), whole_pages, MADV_HUGEPAGE);
  return aligned;
}

}  // namespace triroute::onednn
