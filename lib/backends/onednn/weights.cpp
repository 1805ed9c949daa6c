#include "backends/onednn/weights.hpp"

#include "core/hash.hpp"

namespace triroute::onednn {

std::shared_ptr<const dnnl::memory> WeightStore::packed(const Bytes& content, const Descriptor& plain,
                                                        const Descriptor& wanted) {
  const std::uint64_t key = quick_hash(content.view());
  const std::lock_guard lock(mutex_);
  for (auto [entry, end] = entries_.equal_range(key); entry != end;) {
    auto memory = entry->second.memory.lock();
    if (memory && entry->second.plain == plain && entry->second.wanted == wanted) return memory;
    entry = memory ? std::next(entry) : entries_.erase(entry);
  }
  dnnl::memory source(plain, engine(), content.data());
  auto memory = std::make_shared<dnnl::memory>(wanted, engine());
  dnnl::stream stream(engine());
  dnnl::reorder(source, *memory).execute(stream, source, *memory);
  stream.wait();
  entries_.emplace(key, Entry{plain, wanted, memory});
  return memory;
}

}  // namespace triroute::onednn
