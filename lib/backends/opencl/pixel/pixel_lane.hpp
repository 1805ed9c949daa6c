// What the two kernels' lanes share.
#pragma once

#include "backends/opencl/program_on_units.hpp"
#include "backends/opencl/staged_lane.hpp"
#include "work/pixel_stages.hpp"

namespace triroute::opencl {

/// PoCL compiles a kernel at its first launch, and once more for a wide launch unless the first was this wide.
inline std::size_t warm_up_width(const Unit& unit) { return unit.is_pocl() ? 1 << 16 : 256; }

/// Gives each of the batch's items its result, from `results` where they lie `pitch` bytes apart.
inline void hand_out(const Batch& batch, const LoweredChain& chain, const Bytes& results, std::size_t pitch) {
  for (std::size_t i = 0; i < batch.size(); ++i) {
    *batch.results[i] = {
        .tensors = {{chain.result.dtype, chain.result.shape, results.slice(i * pitch, chain.result.byte_size())}},
        .geometry = chain.geometry_after(batch.items[i]->geometry)};
  }
}

/// For a chain of per-pixel ops alone, by opencl/per_pixel.cl.
std::unique_ptr<Program> make_per_pixel_program(std::span<const Unit> units, const PixelWork& work,
                                                const ProgramOptions& options);

/// For any chain, by opencl/pixel_pass.cl.
std::unique_ptr<Program> make_pass_program(std::span<const Unit> units, const PixelWork& work,
                                           const ProgramOptions& options);

}  // namespace triroute::opencl
