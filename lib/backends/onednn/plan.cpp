#include "backends/onednn/plan.hpp"

#include <algorithm>
#include <climits>
#include <map>

namespace triroute::onednn {
namespace {

constexpr std::size_t kCacheLine = 64;

/// The first and last step that need a buffer.
struct Lifetime {
  int first = INT_MAX;
  int last = INT_MIN;

  void include(int step) {
    first = std::min(first, step);
    last = std::max(last, step);
  }
};

std::vector<Lifetime> lifetimes(const Plan& plan, std::size_t buffer_count) {
  std::vector<Lifetime> lives(buffer_count);
  const auto note = [&](int buffer, int step) {
    if (buffer >= 0) lives[buffer].include(step);
  };
  int step = 0;
  for (const Placed& input : plan.inputs) note(input.buffer, step);
  for (; step < std::ssize(plan.steps); ++step) {
    for (const int buffer : plan.steps[step].buffers) note(buffer, step);
  }
  for (const Placed& output : plan.outputs) note(output.buffer, step);
  return lives;
}

}  // namespace

nn::View Frame::view(const Placed& placed) const {
  return {placed.buffer < 0 ? placed.constant.data() : memory + offsets[placed.buffer], placed.storage(),
          placed.layout};
}

std::byte* Frame::address(const Placed& placed) const {
  std::byte* base = placed.buffer < 0 ? placed.constant.data() : memory + offsets[placed.buffer];
  return base + placed.layout.offset * static_cast<std::int64_t>(size_of(placed.storage()));
}

void assign_memory(Plan& plan, const std::vector<std::size_t>& buffer_sizes) {
  const std::vector<Lifetime> lives = lifetimes(plan, buffer_sizes.size());
  plan.offsets.resize(buffer_sizes.size());
  // As it comes to life, each buffer takes the lowest gap that holds it, which is likely to be in cache.
  const auto end_of = [&](std::size_t buffer) {
    return plan.offsets[buffer] + (buffer_sizes[buffer] / kCacheLine + 1) * kCacheLine;
  };
  std::vector<std::size_t> by_birth(buffer_sizes.size());
  for (std::size_t buffer = 0; buffer < by_birth.size(); ++buffer) by_birth[buffer] = buffer;
  std::stable_sort(by_birth.begin(), by_birth.end(), [&](auto a, auto b) { return lives[a].first < lives[b].first; });
  std::map<std::size_t, std::size_t> live_by_offset;
  for (const std::size_t buffer : by_birth) {
    if (lives[buffer].first > lives[buffer].last) break;
    std::erase_if(live_by_offset, [&](const auto& entry) { return lives[entry.second].last < lives[buffer].first; });
    for (const auto& [offset, other] : live_by_offset) {
      if (end_of(buffer) <= offset) break;
      plan.offsets[buffer] = end_of(other);
    }
    live_by_offset[plan.offsets[buffer]] = buffer;
    plan.memory_size = std::max(plan.memory_size, end_of(buffer));
  }
}

}  // namespace triroute::onednn
