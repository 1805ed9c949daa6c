// Where an item's arrays lie on a unit, how its operands get there, and how its results leave.
#pragma once

#include <deque>

#include "backends/opencl/conveyor.hpp"
#include "backends/opencl/kernel/launcher.hpp"
#include "backends/worker/in_place_lane.hpp"

namespace triroute::opencl {

/// One lane's. On a card, items pass through the same buffers in turn. On the CPU, large operands that no step writes
/// are read where they arrive, which is read-only memory, and large results are computed where they leave.
class ItemArrays {
 public:
  /// `shared` has one for each operand, and is common to the unit's lanes.
  ItemArrays(const KernelRecipe& recipe, std::span<const Launcher> launchers, Conveyor& conveyor,
             std::deque<SharedBuffer>& shared);

  void place_results(worker::InPlaceLane::MakeRoom make_room) { make_room_ = std::move(make_room); }

  /// Gives each array its storage, and each operand its content. Returns whether any size differs from the last item's.
  bool begin_item(const kernel::Walk& walk, const Item& item);
  /// By storage.
  std::span<const cl::Buffer> buffers() const { return buffers_; }
  std::size_t size(int storage) const { return storages_[storage].size; }
  /// Where a result will be once the conveyor has finished.
  Bytes fetch(int storage);
  /// Lets go of the memory of the chunk's messages.
  void end_chunk();

 private:
  struct Storage {
    bool is_written = true;  ///< by some step, perhaps
    bool is_result = false;  ///< whatever the steps do
    std::size_t size = SIZE_MAX;
    cl::Buffer own;  ///< made when it is first needed
    Bytes room;      ///< where the item's buffer lies in the reply, if it does
  };

  bool resize(int storage, std::size_t size);
  void give_operand(int operand, const Bytes& content);
  const cl::Buffer& give_writable(int storage);
  bool is_worth_placing(std::size_t size) const;
  Bytes room_for(std::size_t size) const;

  const KernelRecipe& recipe_;
  Conveyor& conveyor_;
  std::deque<SharedBuffer>& shared_;
  worker::InPlaceLane::MakeRoom make_room_;
  std::vector<Storage> storages_;
  std::vector<cl::Buffer> buffers_;
};

}  // namespace triroute::opencl
