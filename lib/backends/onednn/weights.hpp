#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "backends/onednn/library.hpp"

namespace triroute::onednn {

/// Weights in the layouts that primitives want. Every lane, batch size and shape that wants the same gets one copy,
/// which lives for as long as a plan uses it.
class WeightStore {
 public:
  /// `content`, which `plain` describes, rearranged as `wanted`. With `derive`, `plain` describes what that makes of
  /// it.
  std::shared_ptr<const dnnl::memory> packed(const Bytes& content, const Descriptor& plain, const Descriptor& wanted,
                                             const std::function<void(std::byte*)>& derive = {});

 private:
  struct Entry {
    Descriptor plain;
    Descriptor wanted;
    std::weak_ptr<const dnnl::memory> memory;
  };

  std::mutex mutex_;
  /// By a hash of the content, since folding makes equal weights afresh for each shape.
  std::unordered_multimap<std::uint64_t, Entry> entries_;
};

}  // namespace triroute::onednn
