// A chain of per-pixel ops as one kernel: the host's side of opencl/per_pixel.cl.
#pragma once

#include "backends/opencl/unit.hpp"
#include "device/backend.hpp"
#include "work/pixel_stages.hpp"

namespace triroute::opencl {

/// Images of one size that lie one after another in a buffer, as do their results.
struct ImageRun {
  ImageSize size;
  std::size_t count = 0;
  std::size_t input_offset = 0;
  std::size_t output_offset = 0;
};

/// Built for one unit and any size of image. Safe to use from several threads.
class PixelKernel {
 public:
  /// Leaves nothing to compile at the first launch.
  PixelKernel(Unit unit, const PixelWork& work, const ProgramOptions& options);
  const PixelWork& work() const { return work_; }

  const Unit& unit() const { return unit_; }

  /// The bytes from one image in a buffer to the next, and likewise from one result to the next.
  std::size_t input_pitch(ImageSize size) const;
  std::size_t output_pitch(ImageSize size) const;

  /// For one thread to `launch`.
  cl::Kernel instance() const;
  cl::Event launch(const cl::CommandQueue& queue, cl::Kernel& instance, const cl::Buffer& input,
                   const cl::Buffer& output, const ImageRun& run) const;

 private:
  void warm_up() const;

  Unit unit_;
  const PixelWork& work_;
  std::size_t result_bytes_per_pixel_ = 0;
  TensorStage tensor_;
  cl::Buffer tables_;
  cl::Program program_;
};

}  // namespace triroute::opencl
