#include "backends/onednn/plan.hpp"

#include "work/onnx/memory.hpp"

namespace triroute::onednn {

nn::View Frame::view(const Placed& placed) const {
  return {placed.buffer < 0 ? placed.constant.data() : memory + offsets[placed.buffer], placed.storage(),
          placed.layout};
}

std::byte* Frame::address(const Placed& placed) const {
  std::byte* base = placed.buffer < 0 ? placed.constant.data() : memory + offsets[placed.buffer];
  return base + placed.layout.offset * static_cast<std::int64_t>(size_of(placed.storage()));
}

void assign_memory(Plan& plan, const std::vector<std::size_t>& buffer_sizes) {
  nn::BufferLives lives(buffer_sizes);
  int step = 0;
  for (const Placed& input : plan.inputs) lives.needed_at(step, input.buffer);
  for (; step < std::ssize(plan.steps); ++step) {
    for (const int buffer : plan.steps[step].buffers) lives.needed_at(step, buffer);
  }
  for (const Placed& output : plan.outputs) lives.needed_at(step, output.buffer);
  nn::BufferLives::Block block = lives.in_one_block();
  plan.offsets = std::move(block.offsets);
  plan.memory_size = block.size;
}

}  // namespace triroute::onednn
