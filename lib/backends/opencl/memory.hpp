// Memory on a device, and pinned memory on the host, which a card copies from and to while it computes.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "backends/opencl/unit.hpp"
#include "core/bytes.hpp"

namespace triroute::opencl {

Bytes pin(const Unit& unit, const cl::CommandQueue& queue, std::size_t size);

/// Whether a buffer can lie `over` this memory.
bool is_aligned_for_buffer(const Bytes& memory);

/// A buffer that the CPU's kernels reach in `memory` itself, which lasts as long as any command needs it.
cl::Buffer over(const Unit& unit, const Bytes& memory, cl_mem_flags access);

/// Exactly `size` bytes, so that a checking driver sees a kernel that strays.
cl::Buffer exact_buffer(const Unit& unit, std::size_t size);

/// Hands out pinned memory, and uses it again once nobody holds it: pinning is slow.
class PinnedPool {
 public:
  PinnedPool(Unit unit, cl::CommandQueue queue) : unit_(std::move(unit)), queue_(std::move(queue)) {}

  /// Nothing, where the pool must `grow` first.
  std::optional<Bytes> take(std::size_t size);
  void grow(std::size_t size);

 private:
  struct Block {
    std::shared_ptr<std::byte> data;
    std::size_t size = 0;
    std::size_t used = 0;
  };

  Unit unit_;
  cl::CommandQueue queue_;
  std::vector<Block> blocks_;
};

/// A lane's buffer on the device, which `Conveyor::reserve` makes larger as needed.
struct GrowingBuffer {
  cl::Buffer buffer;
  std::size_t capacity = 0;
};

/// Data that every item shares: uploaded once for all of a unit's lanes, by the first that asks (`Conveyor::share`).
struct SharedBuffer {
  std::mutex mutex;
  std::atomic<bool> ready = false;
  cl::Buffer buffer;
};

}  // namespace triroute::opencl
