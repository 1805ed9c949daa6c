#include "backends/opencl/pixel/pixel_kernel.hpp"

#include <algorithm>

#include "backends/opencl/embedded.hpp"

namespace triroute::opencl {
namespace {

enum Argument : cl_uint { kInput, kInputOffset, kOutput, kOutputOffset, kPixels, kQuads, kTables, kGain, kBias };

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
    if (const auto* lookup = std::get_if<LookupStage>(&stage.action);
        lookup != nullptr && !fused.has_table[after_gray]) {
      fused.tables[after_gray] = lookup->table;
      fused.has_table[after_gray] = true;
    } else if (const auto* tensor = std::get_if<TensorStage>(&stage.action)) {
      fused.tensor = *tensor;
    } else if (std::holds_alternative<GrayStage>(stage.action)) {
      after_gray = true;
    } else {
      throw Error("this chain of pixel ops has no OpenCL kernel");
    }
  }
  return fused;
}

}  // namespace

PixelKernel::PixelKernel(Unit unit, const PixelWork& work, const ProgramOptions&)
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

std::size_t PixelKernel::input_pitch(ImageSize size) const { return quads_in(size) * 4 * size.channels; }
std::size_t PixelKernel::output_pitch(ImageSize size) const { return quads_in(size) * 4 * result_bytes_per_pixel_; }

cl::Kernel PixelKernel::instance() const {
  cl::Kernel kernel(program_, "per_pixel");
  kernel.setArg(kTables, tables_);
  kernel.setArg(kGain, tensor_.gain);
  kernel.setArg(kBias, tensor_.bias);
  return kernel;
}

cl::Event PixelKernel::launch(const cl::CommandQueue& queue, cl::Kernel& instance, const cl::Buffer& input,
                              const cl::Buffer& output, const ImageRun& run) const {
  // PoCL compiles once for narrow launches and once more for wide ones, unless it has seen a wide one first.
  constexpr std::size_t kWideLaunch = 1 << 16;
  const std::size_t quads = quads_in(run.size) * run.count;
  instance.setArg(kInput, input);
  instance.setArg<cl_ulong>(kInputOffset, run.input_offset);
  instance.setArg(kOutput, output);
  instance.setArg<cl_ulong>(kOutputOffset, run.output_offset);
  instance.setArg<cl_uint>(kPixels, run.size.pixels());
  instance.setArg<cl_uint>(kQuads, quads);
  const std::size_t group = unit_.group_size(instance);
  const std::size_t work_items = quads == 0 ? kWideLaunch : (quads + group - 1) / group * group;
  cl::Event event;
  queue.enqueueNDRangeKernel(instance, cl::NullRange, work_items, group, nullptr, &event);
  return event;
}

/// Some drivers generate code only when a kernel is first launched, so this launches it on no images.
void PixelKernel::warm_up() const {
  const cl::CommandQueue queue = unit_.new_queue();
  const cl::Buffer unused(unit_.context(), CL_MEM_READ_WRITE, 64);
  cl::Kernel kernel = instance();
  await(queue, launch(queue, kernel, tables_, unused, {}));
}

}  // namespace triroute::opencl
