#include "backends/onednn/weights.hpp"

#include "core/hash.hpp"

namespace triroute::onednn {
namespace {

dnnl::memory reordered(dnnl::memory& source, const Descriptor& wanted) {
  dnnl::memory result(wanted, engine());
  dnnl::stream stream(engine());
  dnnl::reorder(source, result).execute(stream, source, result);
  stream.wait();
  return result;
}

}  // namespace

std::shared_ptr<const dnnl::memory> WeightStore::packed(const Bytes& content, const Descriptor& plain,
                                                        const Descriptor& wanted,
                                                        const std::function<void(std::byte*)>& derive) {
  const std::uint64_t key = quick_hash(content.view());
  const std::lock_guard lock(mutex_);
  for (auto [entry, end] = entries_.equal_range(key); entry != end;) {
    auto memory = entry->second.memory.lock();
    if (memory && entry->second.plain == plain && entry->second.wanted == wanted) return memory;
    entry = memory ? std::next(entry) : entries_.erase(entry);
  }
  dnnl::memory source(plain, engine(), derive ? DNNL_MEMORY_ALLOCATE : content.data());
  if (derive) derive(static_cast<std::byte*>(source.get_data_handle()));
  auto memory = std::make_shared<dnnl::memory>(derive && plain == wanted ? source : reordered(source, wanted));
  entries_.emplace(key, Entry{plain, wanted, memory});
  return memory;
}

}  // namespace triroute::onednn
