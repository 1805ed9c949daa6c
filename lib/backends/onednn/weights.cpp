#include "backends/onednn/weights.hpp"

#include "core/hash.hpp"
#include "work/onnx/passes.hpp"

namespace triroute::onednn {
namespace {

std::uint64_t key_of_weights(const nn::Graph& graph, const nn::Node& product) {
  // What is derived for a convolution may depend on its padding too.
  std::uint64_t key = product.as<nn::Conv>() ? product.as<nn::Conv>()->window.pad_before.back() : 0;
  for (const nn::ValueId id : std::span(product.inputs).subspan(1))
    key = quick_hash(graph.values[id].constant->bytes.view(), key);
  return key;
}

void reorder_into(PackedWeights& packed, const Bytes& content, const Descriptor& plain) {
  dnnl::memory source(plain, engine(), content.data());
  dnnl::stream stream(engine());
  dnnl::reorder(source, packed.memory).execute(stream, source, packed.memory);
  stream.wait();
}

}  // namespace

ScaledWeights::ScaledWeights(const nn::Graph& graph, const nn::Node& convolution)
    : stored(*graph.values[convolution.inputs[1]].constant),
      factors(convolution.inputs.size() > 2 ? graph.values[convolution.inputs[2]].constant : std::nullopt) {}

Filters ScaledWeights::filters() const {
  return {stored.elements<float>().data(), factors ? factors->elements<float>().data() : nullptr, stored.shape[0],
          stored.shape[1], stored.shape[2] * stored.shape[3]};
}

void PackedWeights::fill(bool waits) const {
  const auto lock = waits ? std::unique_lock(filling) : std::unique_lock(filling, std::try_to_lock);
  if (!lock || !pending) return;
  pending(storage.data());
  pending = nullptr;
}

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
  return find_or_pack(key_of_weights(graph, product), plain, wanted, [&](PackedWeights& packed) {
    const Tensor weights = nn::weights_of(graph, product);
    reorder_into(packed, derive ? derive(weights) : weights.bytes, plain);
  });
}

std::shared_ptr<const PackedWeights> WeightStore::packed(const Bytes& content, const Descriptor& plain,
                                                         const Descriptor& wanted) {
  return find_or_pack(quick_hash(content.view()), plain, wanted,
                      [&](PackedWeights& packed) { reorder_into(packed, content, plain); });
}

std::shared_ptr<const PackedWeights> WeightStore::arranged(const nn::Graph& graph, const nn::Node& product,
                                                           std::string_view format, std::size_t size,
                                                           const std::function<void(std::byte*)>& fill) {
  const Descriptor bytes = describe(nn::Layout::row_major({static_cast<std::int64_t>(size)}), DataType::u8);
  return find_or_pack(quick_hash(format, key_of_weights(graph, product)), bytes, bytes,
                      [&](PackedWeights& packed) { packed.pending = fill; });
}

std::shared_ptr<const PackedWeights> WeightStore::find_or_pack(std::uint64_t key, const Descriptor& plain,
                                                               const Descriptor& wanted,
                                                               const std::function<void(PackedWeights&)>& fill) {
  const std::lock_guard lock(mutex_);
  for (auto [entry, end] = entries_.equal_range(key); entry != end;) {
    auto known = entry->second.weights.lock();
    if (known && entry->second.plain == plain && entry->second.wanted == wanted) return known;
    entry = known ? std::next(entry) : entries_.erase(entry);
  }

  auto made = std::make_shared<PackedWeights>();
  made->storage = allocate(wanted.get_size());
  made->memory = {wanted, engine(), made->storage.data()};
  fill(*made);
  entries_.emplace(key, Entry{plain, wanted, made});
  return made;
}

}  // namespace triroute::onednn
