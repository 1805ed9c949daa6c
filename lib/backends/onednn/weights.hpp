#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "backends/onednn/library.hpp"

namespace triroute::onednn {

struct PackedWeights {
  Bytes storage;
  dnnl::memory memory;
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

 private:
  struct Entry {
    Descriptor plain;
    Descriptor wanted;
    std::weak_ptr<const PackedWeights> weights;
  };

  std::shared_ptr<const PackedWeights> find_or_pack(std::uint64_t key, const Descriptor& plain,
                                                    const Descriptor& wanted,
                                                    const std::function<Bytes()>& make_content);
  Bytes allocate(std::size_t size);

  std::mutex mutex_;
  /// By a hash of the content, since folding makes equal weights afresh for each shape.
  std::unordered_multimap<std::uint64_t, Entry> entries_;
  Bytes slab_;  ///< the rest of a block that small weights share
};

}  // namespace triroute::onednn
