// What the lanes of every kind of work share: sorting a chunk into batches that fit the device, and timing them.
#pragma once

#include "backends/opencl/conveyor.hpp"

namespace triroute::opencl {

/// What one item takes on the device.
struct Footprint {
  std::size_t bytes = 0;           ///< in all, without what items share
  std::size_t largest_buffer = 0;  ///< of these; a batch's are taken to lie in one buffer
  std::size_t most_together = SIZE_MAX;
};

/// Items that are alike, and fit the device together.
struct Batch {
  std::vector<const Item*> items;
  std::vector<Item*> results;  ///< to fill in; they may point at downloads that have not arrived

  std::size_t size() const { return items.size(); }
  /// Each item's tensor at `position`, for `Conveyor::upload`.
  std::vector<Bytes> operand(std::size_t position) const;
};

class StagedLane : public Lane {
 public:
  ChunkResult run(const Chunk& chunk) final;

 protected:
  StagedLane(Unit unit, const ProgramOptions& options);

  /// Items share a batch where this is equal. By default, their tensors' types. Throws Error to fail the item.
  virtual std::vector<std::int64_t> likeness(const Item& item) const;
  /// Asked of the first among items that are alike, just before their batches. Throws Error to fail them all, and no
  /// others.
  virtual Footprint admit(const Item& item) = 0;
  /// Puts a batch's uploads, launches and downloads on `conveyor()`. It need not wait. To throw fails the device.
  virtual void enqueue(const Batch& batch) = 0;

  Conveyor& conveyor() { return conveyor_; }
  const Unit& unit() const { return conveyor_.unit(); }

 private:
  /// Positions in the chunk.
  using Group = std::vector<std::size_t>;

  std::vector<Group> group(const Chunk& chunk, ChunkResult& result) const;
  std::size_t batch_size(const Item& item);

  Conveyor conveyor_;
  std::size_t memory_limit_;
  bool one_at_a_time_;
};

}  // namespace triroute::opencl
