#include "backends/opencl/staged_lane.hpp"

#include <algorithm>
#include <map>

namespace triroute::opencl {
namespace {

/// A larger batch gains nothing on any card.
constexpr std::size_t kLargestBatch = std::size_t{1} << 30;
/// A batch leaves the rest of the device's memory to other lanes, other jobs and what items share.
constexpr std::size_t kSharesOfMemory = 8;

std::size_t mebibytes(std::size_t bytes) { return (bytes + (1 << 20) - 1) >> 20; }

}  // namespace

std::vector<Bytes> Batch::operand(std::size_t position) const {
  std::vector<Bytes> parts;
  parts.reserve(items.size());
  for (const Item* item : items) parts.push_back(item->tensors[position].bytes);
  return parts;
}

StagedLane::StagedLane(Unit unit, const ProgramOptions& options)
    : conveyor_(std::move(unit)), memory_limit_(options.memory_limit), one_at_a_time_(options.one_at_a_time) {}

std::vector<std::int64_t> StagedLane::likeness(const Item& item) const {
  std::vector<std::int64_t> key;
  for (const Tensor& tensor : item.tensors) {
    key.push_back(-1 - static_cast<int>(tensor.dtype));
    key.insert(key.end(), tensor.shape.begin(), tensor.shape.end());
  }
  return key;
}

ChunkResult StagedLane::run(const Chunk& chunk) {
  return on_device(unit().name(), [&] {
    conveyor_.begin_chunk();
    ChunkResult result{.items = std::vector<Item>(chunk.items.size())};
    bool is_commonest = true;
    for (const Group& alike : group(chunk, result)) {
      std::size_t together = 0;
      try {
        together = batch_size(chunk.items[alike.front()]);
      } catch (const Failure& failure) {
        for (const std::size_t position : alike) result.items[position].error = failure.what();
        continue;
      }
      if (!std::exchange(is_commonest, false)) result.divergent += alike.size();
      Batch batch;
      for (const std::size_t position : alike) {
        batch.items.push_back(&chunk.items[position]);
        batch.results.push_back(&result.items[position]);
        if (batch.size() == together || position == alike.back()) enqueue(std::exchange(batch, {}));
      }
    }
    conveyor_.end_chunk(result);
    return result;
  });
}

/// The largest group comes first.
std::vector<StagedLane::Group> StagedLane::group(const Chunk& chunk, ChunkResult& result) const {
  std::map<std::vector<std::int64_t>, Group> by_likeness;
  for (std::size_t position = 0; position < chunk.items.size(); ++position) {
    try {
      by_likeness[likeness(chunk.items[position])].push_back(position);
    } catch (const Failure& failure) {
      result.items[position].error = failure.what();
    }
  }
  std::vector<Group> groups;
  groups.reserve(by_likeness.size());
  for (auto& entry : by_likeness) groups.push_back(std::move(entry.second));
  std::ranges::stable_sort(groups, std::greater(), &Group::size);
  return groups;
}

std::size_t StagedLane::batch_size(const Item& item) {
  const Footprint needed = admit(item);
  if (needed.largest_buffer > unit().largest_buffer()) {
    throw Error("the item needs a buffer of {} MiB, and {} allows {} MiB; run the job on another device",
                mebibytes(needed.largest_buffer), unit().name(), unit().largest_buffer() >> 20);
  }
  if (needed.bytes > unit().memory()) {
    throw Error("the item needs {} MiB, and {} has {} MiB; run the job on another device", mebibytes(needed.bytes),
                unit().name(), unit().memory() >> 20);
  }
  if (one_at_a_time_) return 1;
  const std::size_t budget = std::min({unit().memory() / kSharesOfMemory, memory_limit_, kLargestBatch});
  const auto times = [](std::size_t room, std::size_t each) { return room / std::max<std::size_t>(each, 1); };
  return std::max<std::size_t>(1, std::min({needed.most_together, times(budget, needed.bytes),
                                            times(unit().largest_buffer(), needed.largest_buffer)}));
}

}  // namespace triroute::opencl
