#include "work/onnx/memory.hpp"

#include <algorithm>
#include <map>

namespace triroute::nn {

BufferLives::BufferLives(const std::vector<std::size_t>& sizes) {
  lives_.reserve(sizes.size());
  for (const std::size_t size : sizes) lives_.push_back({size});
}

void BufferLives::needed_at(int step, int buffer) {
  if (buffer < 0) return;
  lives_[buffer].first = std::min(lives_[buffer].first, step);
  lives_[buffer].last = std::max(lives_[buffer].last, step);
}

std::vector<std::size_t> BufferLives::by_birth() const {
  std::vector<std::size_t> buffers;
  for (std::size_t buffer = 0; buffer < lives_.size(); ++buffer) {
    if (lives_[buffer].first <= lives_[buffer].last) buffers.push_back(buffer);
  }
  std::ranges::stable_sort(buffers, {}, [&](std::size_t buffer) { return lives_[buffer].first; });
  return buffers;
}

BufferLives::Block BufferLives::in_one_block() const {
  constexpr std::size_t kCacheLine = 64;
  Block block{std::vector<std::size_t>(lives_.size())};
  // As it comes to life, each buffer takes the lowest gap that holds it, which is likely to be in cache.
  const auto end_of = [&](std::size_t buffer) {
    return block.offsets[buffer] + (lives_[buffer].size / kCacheLine + 1) * kCacheLine;
  };
  std::map<std::size_t, std::size_t> live_by_offset;
  for (const std::size_t buffer : by_birth()) {
    std::erase_if(live_by_offset, [&](const auto& entry) { return lives_[entry.second].last < lives_[buffer].first; });
    for (const auto& [offset, other] : live_by_offset) {
      if (end_of(buffer) <= offset) break;
      block.offsets[buffer] = end_of(other);
    }
    live_by_offset[block.offsets[buffer]] = buffer;
    block.size = std::max(block.size, end_of(buffer));
  }
  return block;
}

BufferLives::Slots BufferLives::in_slots() const {
  Slots slots{std::vector<int>(lives_.size(), -1)};
  std::multimap<int, int> taken_until;
  std::multimap<std::size_t, int> free_by_size;
  for (const std::size_t buffer : by_birth()) {
    const Life& life = lives_[buffer];
    for (auto ended = taken_until.begin(); ended != taken_until.end() && ended->first < life.first;) {
      free_by_size.emplace(slots.sizes[ended->second], ended->second);
      ended = taken_until.erase(ended);
    }
    if (free_by_size.empty()) {
      free_by_size.emplace(0, static_cast<int>(slots.sizes.size()));
      slots.sizes.push_back(0);
    }
    // The smallest that holds it, or else the one that has to grow least.
    const auto fitting = free_by_size.lower_bound(life.size);
    const int slot = free_by_size.extract(fitting == free_by_size.end() ? std::prev(fitting) : fitting).mapped();
    slots.of_buffer[buffer] = slot;
    slots.sizes[slot] = std::max(slots.sizes[slot], life.size);
    taken_until.emplace(life.last, slot);
  }
  return slots;
}

}  // namespace triroute::nn
