#include "backends/opencl/kernel/kernel_lane.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "backends/opencl/kernel/step_queue.hpp"
#include "core/clock.hpp"
#include "core/quantity.hpp"

namespace triroute::opencl {
namespace {

bool swaps_or_fills(std::span<const kernel::Step> steps, int array) {
  return std::ranges::any_of(steps, [&](const kernel::Step& step) {
    if (const auto* loop = std::get_if<kernel::Repeat>(&step.action)) return swaps_or_fills(loop->steps, array);
    if (const auto* swap = std::get_if<kernel::Swap>(&step.action))
      return swap->first == array || swap->second == array;
    const auto* fill = std::get_if<kernel::Fill>(&step.action);
    return fill != nullptr && fill->array == array;
  });
}

double total_bytes(const kernel::Walk& walk) {
  double bytes = 0;
  for (const std::optional<TensorType>& type : walk.types()) bytes += type ? type->byte_size() : 0;
  return bytes;
}

/// Takes one item after another through the same buffers, and waits only for a `while` and at the chunk's end.
class KernelLane final : public Lane, kernel::Performer {
 public:
  KernelLane(KernelOnUnit& job, const ProgramOptions& options)
      : job_(job),
        recipe_(job.recipe),
        conveyor_(job.program->unit()),
        launchers_(launchers_of(*job.program, recipe_)),
        launched_(launchers_.size()),
        storages_(recipe_.arrays()),
        sizes_(recipe_.arrays(), SIZE_MAX) {
    if ((conveyor_.unit().device().getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_CPU) != 0)
      memory_limit_ = options.memory_limit;
    for (int array = 0; array < std::ssize(recipe_.operands); ++array) {
      const auto writes = [&](const Launcher& launcher) { return launcher.may_write(array); };
      changes_.push_back(swaps_or_fills(recipe_.steps, array) || std::ranges::any_of(launchers_, writes));
    }
  }

  ChunkResult run(const Chunk& chunk) override {
    return on_device(conveyor_.unit().name(), [&] {
      conveyor_.begin_chunk();
      ChunkResult result{.items = std::vector<Item>(chunk.items.size())};
      for (std::size_t i = 0; i < chunk.items.size(); ++i) {
        try {
          result.items[i].tensors = compute(chunk.items[i], chunk.indices[i]);
        } catch (const Error& error) {
          result.items[i].error = error.what();
        }
      }
      steps_.finish();
      conveyor_.end_chunk(result);
      result.one_off_time += std::exchange(compiling_, 0);
      return result;
    });
  }

 private:
  std::vector<Tensor> compute(const Item& item, std::int64_t index) {
    std::vector<std::optional<TensorType>> operands(recipe_.operands.size());
    for (std::size_t i = 0; i < operands.size(); ++i) operands[i] = item.tensors[i].type();
    kernel::Walk& walk = walk_.emplace(recipe_, std::move(operands), index);
    require_room(conveyor_.unit(), walk);
    if (total_bytes(walk) > memory_limit_) {
      throw Error("its arrays take {}, over the memory budget of {}; raise --memory",
                  format_quantity(total_bytes(walk), "B"), format_quantity(memory_limit_, "B"));
    }
    for (int array = 0; array < recipe_.arrays(); ++array) refresh(array, item);
    walk.perform(*this);

    std::vector<Tensor> results;
    results.reserve(recipe_.results.size());
    for (const int result : recipe_.results) results.push_back(download(walk.storage_of(result)));
    return results;
  }

  /// Gives an array what it holds at an item's start.
  void refresh(int array, const Item& item) {
    if (array >= std::ssize(recipe_.operands)) {
      allocate(array);
      const std::byte zero{};
      fill(array, {&zero, 1});
    } else if (const Bytes& bytes = item.tensors[array].bytes; !recipe_.operands[array].shared) {
      allocate(array);
      conveyor_.upload(storages_[array], bytes);
    } else {
      if (sizes_[array] == SIZE_MAX) conveyor_.share(job_.shared[array], bytes);
      copy_shared(array, job_.shared[array].buffer, bytes.size());
    }
  }

  /// A shared operand is used in place, unless an item could change it for the next.
  void copy_shared(int array, const cl::Buffer& original, std::size_t size) {
    if (!changes_[array] || size == 0) {
      storages_[array] = original;
      sizes_[array] = size;
      return;
    }
    allocate(array);
    cl::Event copy;
    conveyor_.queue().enqueueCopyBuffer(original, storages_[array], 0, 0, size, nullptr, &copy);
    conveyor_.computes(copy);
  }

  /// Exactly the array's size, so that a checking driver sees a kernel that strays.
  void allocate(int storage) {
    const std::size_t size = walk_->types()[storage]->byte_size();
    const std::size_t before = std::exchange(sizes_[storage], size);
    if (before == size) return;
    if (before != SIZE_MAX) conveyor_.finish();  // so that the old memory is free before the new is taken
    launched_.assign(launched_.size(), false);
    storages_[storage] = cl::Buffer();
    storages_[storage] = {conveyor_.unit().context(), CL_MEM_READ_WRITE, std::max<std::size_t>(size, 1)};
  }

  Tensor download(int storage) {
    const TensorType& type = *walk_->types()[storage];
    return {type.dtype, type.shape, conveyor_.download(storages_[storage], 0, sizes_[storage])};
  }

  void launch(int launch) override {
    Launcher& launcher = launchers_[launch];
    launcher.settle(*walk_);
    if (launcher.is_empty()) return;
    if (!launched_[launch]) return launch_first(launch);
    steps_.put(walk_->is_mid_loop(),
               [&](cl_event* event) { launcher.enqueue(*walk_, storages_, conveyor_.queue(), event); });
  }

  /// A driver may compile again for a launch's sizes, and that time is not the item's.
  void launch_first(int launch) {
    steps_.finish();
    conveyor_.once([] {});  // ends the span so far
    const double start = steady_seconds();
    cl::Event event;
    launchers_[launch].enqueue(*walk_, storages_, conveyor_.queue(), &event());
    conveyor_.computes(event);
    conveyor_.finish();
    compiling_ += std::max(0.0, steady_seconds() - start - seconds_between(event, event));
    launched_[launch] = true;
  }

  void fill(int storage, std::span<const std::byte> element) override {
    const std::size_t size = sizes_[storage];
    if (size == 0) return;
    // Drivers store one pattern at a time, so a longer one is faster.
    std::array<std::byte, 16> pattern{};
    for (std::size_t i = 0; i < pattern.size(); ++i) pattern[i] = element[i % element.size()];
    steps_.put(walk_->is_mid_loop(), [&](cl_event* event) {
      const cl_int status = clEnqueueFillBuffer(conveyor_.queue()(), storages_[storage](), pattern.data(),
                                                std::gcd(size, pattern.size()), 0, size, 0, nullptr, event);
      if (status != CL_SUCCESS) throw cl::Error(status, "clEnqueueFillBuffer");
    });
  }

  bool is_all_zero(int storage) override {
    const Tensor flags = download(storage);
    conveyor_.finish();
    if (!is_floating(flags.dtype)) return flags.bytes.view().find_first_not_of('\0') == std::string_view::npos;
    return visit_dtype(flags.dtype, [&]<typename T>(T zero) {
      return std::ranges::all_of(flags.elements<T>(), [&](T flag) { return flag == zero; });
    });
  }

  KernelOnUnit& job_;
  const KernelRecipe& recipe_;
  Conveyor conveyor_;
  StepQueue steps_{conveyor_};
  std::vector<Launcher> launchers_;
  std::vector<bool> launched_;  ///< by launch: since an array last changed its size
  double compiling_ = 0;
  std::vector<cl::Buffer> storages_;
  std::vector<std::size_t> sizes_;  ///< SIZE_MAX until a storage is first used
  std::vector<bool> changes_;       ///< by operand: whether the steps may write to it
  std::size_t memory_limit_ = SIZE_MAX;
  std::optional<kernel::Walk> walk_;
};

}  // namespace

std::vector<Launcher> launchers_of(const UserProgram& program, const KernelRecipe& recipe) {
  std::vector<Launcher> launchers;
  launchers.reserve(recipe.launches.size());
  for (const kernel::Launch& launch : recipe.launches) launchers.emplace_back(program, launch);
  return launchers;
}

void require_room(const Unit& unit, const kernel::Walk& walk) {
  for (int array = 0; array < walk.recipe().arrays(); ++array) {
    const std::optional<TensorType>& type = walk.types()[array];
    if (!type || type->byte_size() <= unit.largest_buffer()) continue;
    throw Error("\"{}\" is {} and takes {}, and the device's largest buffer is {}", walk.recipe().array_name(array),
                to_string(*type), format_quantity(type->byte_size(), "B"), format_quantity(unit.largest_buffer(), "B"));
  }
  if (total_bytes(walk) <= unit.memory()) return;
  throw Error("an item's arrays take {}, and the device has {}", format_quantity(total_bytes(walk), "B"),
              format_quantity(unit.memory(), "B"));
}

std::unique_ptr<Lane> open_kernel_lane(KernelOnUnit& job, const ProgramOptions& options) {
  return on_device(job.program->unit().name(), [&] { return std::make_unique<KernelLane>(job, options); });
}

}  // namespace triroute::opencl
