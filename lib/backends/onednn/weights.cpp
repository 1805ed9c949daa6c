#include "backends/onednn/weights.hpp"

#include "core/hash.hpp"
#include "work/onnx/passes.hpp"

namespace triroute::onednn {

Bytes WeightStore::allocate(std::size_t size) {
  constexpr std::size_t kSlab = 64 << 20;  // only the part that is used takes up memory
  constexpr std::size_t kCacheLine = 64;
  const std::size_t padded = (size / kCacheLine + 1) * kCacheLine;
  if (padded > slab_.size()) slab_ = Bytes::allocate_huge(std::max(kSlab, padded));
  return std::exchange(slab_, slab_.slice(padded, slab_.size() - padded)).slice(0, size);
}

std::shared_ptr<const PackedWeights> WeightStore::packed(const nn::Graph& graph, const nn::Node& product,
                                                         const Descriptor& plain, const Descriptor& wanted,
                                                         const Derivation& derive) {
  // What is derived for a convolution may depend on its padding too.
  std::uint64_t key = derive && product.as<nn::Conv>() ? product.as<nn::Conv>()->window.pad_before.back() : 0;
  for (const nn::ValueId id : std::span(product.inputs).subspan(1))
    key = quick_hash(graph.values[id].constant->bytes.view(), key);
  return find_or_pack(key, plain, wanted, [&] {
    const Tensor weights = nn::weights_of(graph, product);
    return derive ? derive(weights) : weights.bytes;
  });
}

std::shared_ptr<const PackedWeights> WeightStore::packed(const Bytes& content, const Descriptor& plain,
                                                         const Descriptor& wanted) {
  return find_or_pack(quick_hash(content.view()), plain, wanted, [&] { return content; });
}

std::shared_ptr<const PackedWeights> WeightStore::find_or_pack(std::uint64_t key, const Descriptor& plain,
                                                               const Descriptor& wanted,
                                                               const std::function<Bytes()>& make_content) {
  const std::lock_guard lock(mutex_);
  for (auto [entry, end] = entries_.equal_range(key); entry != end;) {
    auto known = entry->second.weights.lock();
    if (known && entry->second.plain == plain && entry->second.wanted == wanted) return known;
    entry = known ? std::next(entry) : entries_.erase(entry);
  }

  const Bytes content = make_content();
  const Bytes storage = allocate(wanted.get_size());
  auto made = std::make_shared<PackedWeights>(PackedWeights{storage, {wanted, engine(), storage.data()}});
  dnnl::memory source(plain, engine(), content.data());
  dnnl::stream stream(engine());
  dnnl::reorder(source, made->memory).execute(stream, source, made->memory);
  stream.wait();
  entries_.emplace(key, Entry{plain, wanted, made});
  return made;
}

}  // namespace triroute::onednn
