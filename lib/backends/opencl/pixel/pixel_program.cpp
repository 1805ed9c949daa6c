#include "backends/opencl/pixel/pixel_program.hpp"

#include "backends/opencl/pixel/pixel_kernel.hpp"
#include "backends/opencl/staged_lane.hpp"

namespace triroute::opencl {
namespace {

class PixelLane final : public StagedLane {
 public:
  PixelLane(const PixelKernel& kernel, const ProgramOptions& options)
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
    conveyor().computes(kernel_.launch(conveyor().queue(), instance_, input, output, {size, batch.size()}));
    const Bytes results = conveyor().download(output, 0, batch.size() * pitch);
    const LoweredChain chain = lower_chain(kernel_.work(), {size});
    for (std::size_t i = 0; i < batch.size(); ++i) {
      *batch.results[i] = {
          .tensors = {{chain.result.dtype, chain.result.shape, results.slice(i * pitch, chain.result.byte_size())}},
          .geometry = chain.geometry_after(batch.items[i]->geometry)};
    }
  }

  const PixelKernel& kernel_;
  std::size_t memory_limit_;
  cl::Kernel instance_ = kernel_.instance();
  GrowingBuffer input_;
  GrowingBuffer output_;
};

}  // namespace

std::unique_ptr<Program> make_pixel_program(std::span<const Unit> units, const PixelWork& work,
                                            const ProgramOptions& options) {
  return std::make_unique<ProgramOnUnits<PixelKernel, PixelLane>>(units, work, options);
}

}  // namespace triroute::opencl
