#include "backends/opencl/kernel/item_arrays.hpp"

#include <algorithm>
#include <utility>

namespace triroute::opencl {
namespace {

template <typename Action, typename Predicate>
bool any_step(std::span<const kernel::Step> steps, const Predicate& holds) {
  return std::ranges::any_of(steps, [&](const kernel::Step& step) {
    if (const auto* loop = std::get_if<kernel::Repeat>(&step.action)) return any_step<Action>(loop->steps, holds);
    const auto* action = std::get_if<Action>(&step.action);
    return action != nullptr && holds(*action);
  });
}

}  // namespace

ItemArrays::ItemArrays(const KernelRecipe& recipe, std::span<const Launcher> launchers, Conveyor& conveyor,
                       std::deque<SharedBuffer>& shared)
    : recipe_(recipe), conveyor_(conveyor), shared_(shared), buffers_(recipe.arrays()) {
  for (int array = 0; array < recipe.arrays(); ++array) {
    const bool swapped = any_step<kernel::Swap>(
        recipe.steps, [&](const kernel::Swap& swap) { return swap.first == array || swap.second == array; });
    const bool filled =
        any_step<kernel::Fill>(recipe.steps, [&](const kernel::Fill& fill) { return fill.array == array; });
    const bool passed =
        std::ranges::any_of(launchers, [&](const Launcher& launcher) { return launcher.may_write(array); });
    storages_.push_back({.is_written = swapped || filled || passed,
                         .is_result = !swapped && std::ranges::count(recipe.results, array) > 0});
  }
}

bool ItemArrays::begin_item(const kernel::Walk& walk, const Item& item) {
  bool resized = false;
  for (int array = 0; array < recipe_.arrays(); ++array) {
    buffers_[array] = cl::Buffer();
    storages_[array].room = {};
    resized = resize(array, walk.types()[array]->byte_size()) || resized;
    if (array < std::ssize(recipe_.operands)) {
      give_operand(array, item.tensors[array].bytes);
    } else {
      give_writable(array);
    }
  }
  return resized;
}

bool ItemArrays::resize(int storage, std::size_t size) {
  if (std::exchange(storages_[storage].size, size) == size) return false;
  if (storages_[storage].own() != nullptr)
    conveyor_.finish();  // so that the old memory is free before the new is taken
  storages_[storage].own = cl::Buffer();
  return true;
}

void ItemArrays::give_operand(int operand, const Bytes& content) {
  const bool is_written = storages_[operand].is_written && !content.empty();
  if (!is_written && is_worth_placing(content.size()) && is_aligned_for_buffer(content)) {
    buffers_[operand] = over(conveyor_.unit(), content, CL_MEM_READ_ONLY);
  } else if (!recipe_.operands[operand].shared || (is_written && conveyor_.unit().is_cpu())) {
    conveyor_.upload(give_writable(operand), content);
  } else if (!is_written) {
    buffers_[operand] = conveyor_.share(shared_[operand], content);
  } else {
    const cl::Buffer& original = conveyor_.share(shared_[operand], content);
    cl::Event copy;
    conveyor_.queue().enqueueCopyBuffer(original, give_writable(operand), 0, 0, content.size(), nullptr, &copy);
    conveyor_.computes(copy);
  }
}

const cl::Buffer& ItemArrays::give_writable(int storage) {
  Storage& given = storages_[storage];
  if (given.is_result) given.room = room_for(given.size);
  if (!given.room.empty()) return buffers_[storage] = over(conveyor_.unit(), given.room, CL_MEM_READ_WRITE);
  if (given.own() == nullptr) given.own = exact_buffer(conveyor_.unit(), given.size);
  return buffers_[storage] = given.own;
}

bool ItemArrays::is_worth_placing(std::size_t size) const {
  constexpr std::size_t kSmallestPlaced = std::size_t{16} << 10;
  return size >= kSmallestPlaced && conveyor_.unit().is_cpu();
}

/// Empty where there is none. A card's results go through pinned memory, which it can fill while it computes.
Bytes ItemArrays::room_for(std::size_t size) const {
  return make_room_ && is_worth_placing(size) ? make_room_(size).value_or(Bytes()) : Bytes();
}

Bytes ItemArrays::fetch(int storage) {
  Bytes room = storages_[storage].room.empty() ? room_for(size(storage)) : storages_[storage].room;
  if (room.empty()) return conveyor_.download(buffers_[storage], 0, size(storage));
  conveyor_.download(buffers_[storage], 0, room);
  return room;
}

void ItemArrays::end_chunk() {
  std::ranges::fill(buffers_, cl::Buffer());
  for (Storage& storage : storages_) storage.room = {};
}

}  // namespace triroute::opencl
