// The host's side of opencl/per_pixel.cl.
#include <algorithm>

#include "backends/opencl/embedded.hpp"
#include "backends/opencl/pixel/pixel_lane.hpp"

namespace triroute::opencl {
namespace {

enum PerPixelArgument : cl_uint { kFrom, kTo, kPixels, kQuads, kTables, kGain, kBias };

std::size_t quads_in(ImageSize size) { return (size.pixels() + 3) / 4; }

/// The shape that every per-pixel chain lowers to: a table, gray, a table, a tensor.
struct FusedChain {
  std::array<std::array<std::uint8_t, 256>, 2> tables{};
  std::array<bool, 2> has_table{};
  std::optional<TensorStage> tensor;
};

FusedChain fuse(const LoweredChain& chain) {
  FusedChain fused;
  bool after_gray = false;
  for (const PixelStage& stage : chain.stages) {
    if (const auto* lookup = std::get_if<LookupStage>(&stage.action)) {
      fused.tables[after_gray] = lookup->table;
      fused.has_table[after_gray] = true;
    } else if (const auto* tensor = std::get_if<TensorStage>(&stage.action)) {
      fused.tensor = *tensor;
    } else {
      after_gray = true;
    }
  }
  return fused;
}

/// Built for one unit and any size of image.
class PerPixelKernel {
 public:
  PerPixelKernel(Unit unit, const PixelWork& work, const ProgramOptions& /*options*/)
      : unit_(std::move(unit)), work_(work) {
    // Per-pixel stages are the same for every size, so one pixel shows them.
    const LoweredChain chain = lower_chain(work, {{1, 1, work.channels}});
    FusedChain fused = fuse(chain);
    result_bytes_per_pixel_ = chain.result.byte_size();
    tensor_ = fused.tensor.value_or(TensorStage{.planar = false});
    tables_ = {unit_.context(), CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof fused.tables, fused.tables.data()};
    program_ = unit_.build(embedded_source({"pixel_math.h", "per_pixel.cl"}),
                           fmt::format("-DCHANNELS={} -DRESULT_CHANNELS={} -DFIRST_TABLE={:d} -DSECOND_TABLE={:d} "
                                       "-DTENSOR={:d} -DPLANAR={:d} -DSWAP_RED_BLUE={:d}",
                                       work.channels, chain.size.channels, fused.has_table[0], fused.has_table[1],
                                       fused.tensor.has_value(), tensor_.planar, tensor_.source[0] == 2));
    warm_up();
  }

  const Unit& unit() const { return unit_; }
  const PixelWork& work() const { return work_; }

  /// The bytes from one image in a buffer to the next, and likewise from one result to the next.
  std::size_t input_pitch(ImageSize size) const { return quads_in(size) * 4 * size.channels; }
  std::size_t output_pitch(ImageSize size) const { return quads_in(size) * 4 * result_bytes_per_pixel_; }

  /// For one thread to `launch`.
  cl::Kernel instance() const {
    cl::Kernel kernel(program_, "per_pixel");
    kernel.setArg(kTables, tables_);
    kernel.setArg(kGain, tensor_.gain);
    kernel.setArg(kBias, tensor_.bias);
    return kernel;
  }

  void launch(Conveyor& conveyor, cl::Kernel& instance, const cl::Buffer& input, const cl::Buffer& output,
              ImageSize size, std::size_t images) const {
    const std::size_t quads = quads_in(size) * images;
    instance.setArg(kFrom, input);
    instance.setArg(kTo, output);
    instance.setArg<cl_uint>(kPixels, size.pixels());
    instance.setArg<cl_uint>(kQuads, quads);
    const std::size_t group = unit_.group_size(instance);
    conveyor.launch(instance, quads == 0 ? warm_up_width(unit_) : (quads + group - 1) / group * group, group);
  }

 private:
  /// Some drivers generate code only when a kernel is first launched, so this launches it on no images.
  void warm_up() const {
    Conveyor conveyor(unit_);
    const cl::Buffer unused(unit_.context(), CL_MEM_READ_WRITE, sizeof(cl_uint));
    cl::Kernel kernel = instance();
    launch(conveyor, kernel, tables_, unused, {}, 0);
    conveyor.finish();
  }

  Unit unit_;
  const PixelWork& work_;
  std::size_t result_bytes_per_pixel_ = 0;
  TensorStage tensor_;
  cl::Buffer tables_;
  cl::Program program_;
};

class PerPixelLane final : public StagedLane {
 public:
  PerPixelLane(const PerPixelKernel& kernel, const ProgramOptions& options)
      : StagedLane(kernel.unit(), options), kernel_(kernel), memory_limit_(options.memory_limit) {}

 private:
  Footprint admit(const Item& item) override {
    const ImageSize size = pixel_input_of(kernel_.work(), item).size;
    const std::size_t in = kernel_.input_pitch(size);
    const std::size_t out = kernel_.output_pitch(size);
    require_memory(size, in + out, memory_limit_);
    return {in + out, std::max(in, out)};
  }

  void enqueue(const Batch& batch) override {
    const ImageSize size = pixel_input_of(kernel_.work(), *batch.items.front()).size;
    const std::size_t pitch = kernel_.output_pitch(size);
    const cl::Buffer& input = conveyor().reserve(input_, batch.size() * kernel_.input_pitch(size));
    const cl::Buffer& output = conveyor().reserve(output_, batch.size() * pitch);
    conveyor().upload(input, 0, batch.operand(0), kernel_.input_pitch(size));
    kernel_.launch(conveyor(), instance_, input, output, size, batch.size());
    hand_out(batch, lower_chain(kernel_.work(), {size}), conveyor().download(output, 0, batch.size() * pitch), pitch);
  }

  const PerPixelKernel& kernel_;
  std::size_t memory_limit_;
  cl::Kernel instance_ = kernel_.instance();
  GrowingBuffer input_;
  GrowingBuffer output_;
};

}  // namespace

std::unique_ptr<Program> make_per_pixel_program(std::span<const Unit> units, const PixelWork& work,
                                                const ProgramOptions& options) {
  return std::make_unique<ProgramOnUnits<PerPixelKernel, PerPixelLane>>(units, work, options);
}

}  // namespace triroute::opencl
