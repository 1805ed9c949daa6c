#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "backends/onednn/filters.hpp"
#include "backends/onednn/library.hpp"

namespace triroute::onednn {

/// Keeps `Filters` alive.
struct ScaledWeights {
  ScaledWeights(const nn::Graph& graph, const nn::Node& convolution);
  Filters filters() const;

  Tensor stored;
  std::optional<Tensor> factors;
};

struct PackedWeights {
  Bytes storage;
  dnnl::memory memory;

  /// Writes `storage`, if that has been left for later. Where another thread is at it, either waits or gives up.
  void fill(bool waits) const;

  mutable std::function<void(std::byte*)> pending;
  mutable std::mutex filling;
};

/// Weights in the layouts that primitives want. Every lane, batch size and shape that wants the same gets one copy,
/// which lives for as long as a plan uses it.
class WeightStore {
 public:
  using Derivation = std::function<Bytes(const Tensor& weights)>;

  /// `content`, which `plain` describes, rearranged as `wanted`.
  std::shared_ptr<const PackedWeights> packed(const Bytes& content, const Descriptor& plain, const Descriptor& wanted);

  /// The same for the constant weights of `product`.
  /// With `derive`, `plain` describes what that makes of them.
  std::shared_ptr<const PackedWeights> packed(const nn::Graph& graph, const nn::Node& product, const Descriptor& plain,
                                              const Descriptor& wanted, const Derivation& derive = {});

  /// `size` bytes that `fill` makes of the constant weights of `product`, in a way that `format` names.
  /// It runs only on `PackedWeights::fill`, so that lanes can share the work.
  std::shared_ptr<const PackedWeights> arranged(const nn::Graph& graph, const nn::Node& product,
                                                std::string_view format, std::size_t size,
                                                const std::function<void(std::byte*)>& fill);

 private:
  struct Entry {
    Descriptor plain;
    Descriptor wanted;
    std::weak_ptr<const PackedWeights> weights;
  };

  std::shared_ptr<const PackedWeights> find_or_pack(std::uint64_t key, const Descriptor& plain,
                                                    const Descriptor& wanted,
                                                    const std::function<void(PackedWeights&)>& fill);
  Bytes allocate(std::size_t size);

  std::mutex mutex_;
  /// By a hash of the content, since folding makes equal weights afresh for each shape.
  std::unordered_multimap<std::uint64_t, Entry> entries_;
  Bytes slab_;  ///< the rest of a block that small weights share
};

}  // namespace triroute::onednn
