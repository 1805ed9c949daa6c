// The host's side of opencl/pixel_pass.cl.
#include <algorithm>
#include <bit>
#include <cstring>
#include <map>

#include "backends/opencl/embedded.hpp"
#include "backends/opencl/pixel/pass_plan.hpp"
#include "backends/opencl/pixel/pixel_lane.hpp"
#include "pixel_pass.h"

namespace triroute::opencl {
namespace {

enum Argument : cl_uint { kPlan, kPassOffset, kInput, kInputPitch, kOutput, kOutputPitch, kTiles };

/// Images count along a launch's second dimension, which some cards hold to this.
constexpr std::size_t kMostImages = 65535;

/// Each image in a buffer starts on a whole word.
std::size_t pitch_for(std::size_t bytes) { return (bytes + 3) / 4 * 4; }

struct Operands {
  const cl::Buffer& plan;
  const cl::Buffer& input;
  std::size_t input_pitch;
  const cl::Buffer& output;
  std::size_t images;
};

void launch_pass(Conveyor& conveyor, cl::Kernel& kernel, const PassLaunch& pass, const Operands& operands) {
  kernel.setArg(kPlan, operands.plan);
  kernel.setArg<cl_int>(kPassOffset, pass.offset);
  kernel.setArg(kInput, operands.input);
  kernel.setArg<cl_ulong>(kInputPitch, operands.input_pitch);
  kernel.setArg(kOutput, operands.output);
  kernel.setArg<cl_ulong>(kOutputPitch, pitch_for(pass.result_bytes));
  kernel.setArg(kTiles, cl::Local(pass.local_bytes));
  const std::size_t group = conveyor.unit().group_size(kernel);
  conveyor.launch(kernel, {pass.tiles * group, operands.images}, {group, 1});
}

/// The kernel, compiled for each number of channels at which the chain filters or moves pixels.
struct PassPrograms {
  PassPrograms(Unit on, const PixelWork& chain, const ProgramOptions& /*options*/) : unit(std::move(on)), work(chain) {
    int channels = work.channels;
    for (const PixelOp& op : work.ops) {
      if (std::holds_alternative<GrayOp>(op)) channels = 1;
      if (is_per_pixel(op) || by_channels.contains(channels)) continue;
      by_channels[channels] = unit.build(embedded_source({"pixel_math.h", "pixel_pass.h", "pixel_pass.cl"}),
                                         fmt::format("-DCHANNELS={}", channels));
      warm_up(by_channels[channels]);
    }
  }

  /// Some drivers generate code only when a kernel is first launched, so this launches it on a pass that does nothing.
  void warm_up(const cl::Program& program) const {
    Pass idle{.area = {.width = 1}, .tile_width = 1, .tile_height = 1};
    const cl::Buffer plan(unit.context(), CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof idle, &idle);
    const cl::Buffer unused(unit.context(), CL_MEM_READ_WRITE, sizeof(cl_uint));
    cl::Kernel kernel(program, "pixel_pass");
    Conveyor conveyor(unit);
    const std::size_t tiles = warm_up_width(unit) / unit.group_size(kernel);
    launch_pass(conveyor, kernel, {.tiles = tiles, .local_bytes = sizeof(cl_uint)}, {plan, plan, 0, unused, 1});
    conveyor.finish();
  }

  Unit unit;
  const PixelWork& work;
  std::map<int, cl::Program> by_channels;
};

class PassLane final : public StagedLane {
 public:
  PassLane(const PassPrograms& programs, const ProgramOptions& options)
      : StagedLane(programs.unit, options), work_(programs.work), memory_limit_(options.memory_limit) {
    for (const auto& [channels, program] : programs.by_channels) kernels_[channels] = {program, "pixel_pass"};
  }

 private:
  std::vector<std::int64_t> likeness(const Item& item) const override {
    const PixelInput input = pixel_input_of(work_, item);
    return {input.size.width,
            input.size.height,
            input.reduction,
            input.full_width,
            input.full_height,
            std::bit_cast<std::int64_t>(input.left),
            std::bit_cast<std::int64_t>(input.top)};
  }

  Footprint admit(const Item& item) override {
    if (const PixelInput input = pixel_input_of(work_, item); input != planned_for_) {
      chain_ = lower_chain(work_, input);
      plan_ = plan_passes(chain_, input.size);
      planned_for_ = input;
      plan_is_uploaded_ = false;
    }
    const auto [first, second] = room_for_one();
    require_memory(planned_for_.size, input_pitch() + plan_.launches.back().result_bytes, memory_limit_);
    return {first + second, std::max(first, second), kMostImages};
  }

  void enqueue(const Batch& batch) override {
    const std::array room = room_for_one();
    for (const int side : {0, 1}) conveyor().reserve(images_[side], batch.size() * room[side]);
    if (!std::exchange(plan_is_uploaded_, true)) {
      const std::size_t bytes = plan_.words.size() * sizeof(int);
      conveyor().upload(conveyor().reserve(words_, bytes), 0, bytes,
                        [&](std::byte* target) { std::memcpy(target, plan_.words.data(), bytes); });
    }
    std::size_t pitch = input_pitch();
    conveyor().upload(images_[0].buffer, 0, batch.size() * pitch, [&](std::byte* target) {
      for (std::size_t i = 0; i < batch.size(); ++i) pack(*batch.items[i], target + i * pitch);
    });
    int side = 0;
    for (const PassLaunch& pass : plan_.launches) {
      cl::Kernel& kernel = pass.channels == 0 ? kernels_.begin()->second : kernels_.at(pass.channels);
      launch_pass(conveyor(), kernel, pass,
                  {words_.buffer, images_[side].buffer, pitch, images_[1 - side].buffer, batch.size()});
      pitch = pitch_for(pass.result_bytes);
      side = 1 - side;
    }
    hand_out(batch, chain_, conveyor().download(images_[side].buffer, 0, batch.size() * pitch), pitch);
  }

  std::size_t input_pitch() const { return pitch_for(plan_.input.pixels() * work_.channels); }

  /// In each of the two buffers, which the launches read and write in turn.
  std::array<std::size_t, 2> room_for_one() const {
    std::array<std::size_t, 2> room{input_pitch(), 0};
    for (std::size_t i = 0; i < plan_.launches.size(); ++i)
      room[1 - i % 2] = std::max(room[1 - i % 2], pitch_for(plan_.launches[i].result_bytes));
    return room;
  }

  /// What the chain crops away never crosses the link.
  void pack(const Item& item, std::byte* target) const {
    const Interval columns = plan_.input.x;
    const Interval rows = plan_.input.y;
    const std::size_t source_row = planned_for_.size.row_bytes();
    const std::size_t row = static_cast<std::size_t>(columns.size()) * work_.channels;
    const std::byte* source =
        item.tensors.front().bytes.data() + rows.begin * source_row + columns.begin * work_.channels;
    if (row == source_row) {
      std::memcpy(target, source, row * rows.size());
      return;
    }
    for (int y = 0; y < rows.size(); ++y) std::memcpy(target + y * row, source + y * source_row, row);
  }

  const PixelWork& work_;
  std::size_t memory_limit_;
  std::map<int, cl::Kernel> kernels_;

  PixelInput planned_for_;
  LoweredChain chain_;
  PassPlan plan_;
  bool plan_is_uploaded_ = false;
  GrowingBuffer words_;
  std::array<GrowingBuffer, 2> images_;
};

}  // namespace

std::unique_ptr<Program> make_pass_program(std::span<const Unit> units, const PixelWork& work,
                                           const ProgramOptions& options) {
  return std::make_unique<ProgramOnUnits<PassPrograms, PassLane>>(units, work, options);
}

}  // namespace triroute::opencl
