#include "backends/opencl/kernel/kernel_lane.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "backends/opencl/kernel/item_arrays.hpp"
#include "backends/opencl/kernel/step_queue.hpp"
#include "backends/opencl/program_on_units.hpp"
#include "core/clock.hpp"
#include "core/quantity.hpp"

namespace triroute::opencl {
namespace {

double total_bytes(const kernel::Walk& walk) {
  double bytes = 0;
  for (const std::optional<TensorType>& type : walk.types()) bytes += type ? type->byte_size() : 0;
  return bytes;
}

/// What one job's lanes on one unit have in common.
struct KernelOnUnit {
  KernelOnUnit(const Unit& unit, const KernelOrder& order, const ProgramOptions& /*options*/)
      : recipe(order.recipe), program(order.compile(unit)), shared(recipe.operands.size()) {}

  const KernelRecipe& recipe;
  std::shared_ptr<const UserProgram> program;
  std::deque<SharedBuffer> shared;  ///< by operand
};

/// Takes one item after another, and waits only for a `while` and at the chunk's end.
class KernelLane final : public worker::InPlaceLane, kernel::Performer {
 public:
  KernelLane(KernelOnUnit& job, const ProgramOptions& options)
      : recipe_(job.recipe),
        conveyor_(job.program->unit()),
        launchers_(launchers_of(*job.program, recipe_)),
        launched_(launchers_.size()),
        arrays_(recipe_, launchers_, conveyor_, job.shared),
        memory_limit_(conveyor_.unit().is_cpu() ? options.memory_limit : SIZE_MAX) {}

  void place_results(MakeRoom make_room) override { arrays_.place_results(std::move(make_room)); }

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
      arrays_.end_chunk();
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
    if (arrays_.begin_item(walk, item)) launched_.assign(launched_.size(), false);
    const std::byte zero{};
    for (auto buffer = static_cast<int>(recipe_.operands.size()); buffer < recipe_.arrays(); ++buffer)
      fill(buffer, {&zero, 1});
    walk.perform(*this);

    std::vector<Tensor> results;
    results.reserve(recipe_.results.size());
    for (const int result : recipe_.results)
      results.push_back(tensor_of(walk.storage_of(result), arrays_.fetch(walk.storage_of(result))));
    return results;
  }

  Tensor tensor_of(int storage, Bytes content) const {
    const TensorType& type = *walk_->types()[storage];
    return {type.dtype, type.shape, std::move(content)};
  }

  void launch(int launch) override {
    Launcher& launcher = launchers_[launch];
    launcher.settle(*walk_);
    if (launcher.is_empty()) return;
    if (!launched_[launch]) return launch_first(launch);
    steps_.put(walk_->is_mid_loop(),
               [&](cl_event* event) { launcher.enqueue(*walk_, arrays_.buffers(), conveyor_.queue(), event); });
  }

  /// A driver may compile again for a launch's sizes, and that time is not the item's.
  void launch_first(int launch) {
    steps_.finish();
    conveyor_.once([] {});  // ends the span so far
    const double start = steady_seconds();
    cl::Event event;
    launchers_[launch].enqueue(*walk_, arrays_.buffers(), conveyor_.queue(), &event());
    conveyor_.computes(event);
    conveyor_.finish();
    compiling_ += std::max(0.0, steady_seconds() - start - seconds_between(event, event));
    launched_[launch] = true;
  }

  void fill(int storage, std::span<const std::byte> element) override {
    const std::size_t size = arrays_.size(storage);
    if (size == 0) return;
    // Drivers store one pattern at a time, so a longer one is faster.
    std::array<std::byte, 16> pattern{};
    for (std::size_t i = 0; i < pattern.size(); ++i) pattern[i] = element[i % element.size()];
    steps_.put(walk_->is_mid_loop(), [&](cl_event* event) {
      const cl_int status = clEnqueueFillBuffer(conveyor_.queue()(), arrays_.buffers()[storage](), pattern.data(),
                                                std::gcd(size, pattern.size()), 0, size, 0, nullptr, event);
      if (status != CL_SUCCESS) throw cl::Error(status, "clEnqueueFillBuffer");
    });
  }

  bool is_all_zero(int storage) override {
    const Tensor flags = tensor_of(storage, conveyor_.download(arrays_.buffers()[storage], 0, arrays_.size(storage)));
    conveyor_.finish();
    if (!is_floating(flags.dtype)) return flags.bytes.view().find_first_not_of('\0') == std::string_view::npos;
    return visit_dtype(flags.dtype, [&]<typename T>(T zero) {
      return std::ranges::all_of(flags.elements<T>(), [&](T flag) { return flag == zero; });
    });
  }

  const KernelRecipe& recipe_;
  Conveyor conveyor_;
  StepQueue steps_{conveyor_};
  std::vector<Launcher> launchers_;
  std::vector<bool> launched_;  ///< by launch: since an array last changed its size
  double compiling_ = 0;
  ItemArrays arrays_;
  std::size_t memory_limit_;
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

std::unique_ptr<Program> make_kernel_program(std::span<const Unit> units, const KernelOrder& order,
                                             const ProgramOptions& options) {
  return std::make_unique<ProgramOnUnits<KernelOnUnit, KernelLane>>(units, order, options);
}

}  // namespace triroute::opencl
