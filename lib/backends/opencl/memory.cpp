#include "backends/opencl/memory.hpp"

#include <algorithm>

namespace triroute::opencl {
namespace {

constexpr std::size_t kAlignment = 256;
constexpr std::size_t kWidestVector = sizeof(cl_long16);
constexpr std::size_t kSmallestBlock = std::size_t{1} << 18;

std::shared_ptr<std::byte> pinned_memory(const Unit& unit, const cl::CommandQueue& queue, std::size_t size) {
  const cl::Buffer staging(unit.context(), CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, size);
  void* const mapped = queue.enqueueMapBuffer(staging, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size);
  return {static_cast<std::byte*>(mapped), [staging, queue](std::byte* data) {
            clEnqueueUnmapMemObject(queue(), staging(), data, 0, nullptr, nullptr);
            clFinish(queue());
          }};
}

}  // namespace

Bytes pin(const Unit& unit, const cl::CommandQueue& queue, std::size_t size) {
  return {pinned_memory(unit, queue, size), size};
}

bool is_aligned_for_buffer(const Bytes& memory) {
  return reinterpret_cast<std::uintptr_t>(memory.data()) % kWidestVector == 0;
}

cl::Buffer over(const Unit& unit, const Bytes& memory, cl_mem_flags access) {
  cl::Buffer buffer(unit.context(), access | CL_MEM_USE_HOST_PTR, memory.size(), memory.data());
  buffer.setDestructorCallback([](cl_mem /*gone*/, void* held) { delete static_cast<Bytes*>(held); },
                               new Bytes(memory));
  return buffer;
}

cl::Buffer exact_buffer(const Unit& unit, std::size_t size) {
  // A driver's own memory comes in small pages, and faulting those in can take longer than the kernels do.
  constexpr std::size_t kWorthHugePages = std::size_t{8} << 20;
  if (!unit.is_cpu() || size < kWorthHugePages)
    return {unit.context(), CL_MEM_READ_WRITE, std::max<std::size_t>(size, 1)};
  const Bytes roomy = Bytes::allocate(size + kWidestVector);
  return over(unit, roomy.slice(-reinterpret_cast<std::uintptr_t>(roomy.data()) % kWidestVector, size),
              CL_MEM_READ_WRITE);
}

std::optional<Bytes> PinnedPool::take(std::size_t size) {
  for (Block& block : blocks_) {
    if (block.data.use_count() == 1) block.used = 0;
    const std::size_t start = (block.used + kAlignment - 1) / kAlignment * kAlignment;
    if (start + size > block.size) continue;
    block.used = start + size;
    return Bytes(block.data, block.size).slice(start, size);
  }
  return std::nullopt;
}

void PinnedPool::grow(std::size_t size) {
  std::erase_if(blocks_, [](const Block& block) { return block.data.use_count() == 1; });
  // Room for slightly larger chunks, and few blocks however many small pieces are held.
  std::size_t held = 0;
  for (const Block& block : blocks_) held += block.size;
  const std::size_t roomy = std::max({size + size / 4, held / 2, kSmallestBlock});
  size = std::max(size, std::min(roomy, unit_.largest_buffer()));
  blocks_.push_back({pinned_memory(unit_, queue_, size), size});
}

}  // namespace triroute::opencl
