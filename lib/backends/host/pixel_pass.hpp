// One image through a lowered chain.
#pragma once

#include <vector>

#include "backends/host/pixel_kernels.hpp"
#include "io/file.hpp"
#include "work/pixel_stages.hpp"

namespace triroute {

/// The builds that this processor can run, the fastest first.
const std::vector<const RowKernels*>& usable_kernels();

struct PassOptions {
  const RowKernels* kernels = usable_kernels().front();
  int bands = 1;  ///< of rows, each on a thread of its own
  std::size_t memory_limit = SIZE_MAX;
};

/// `image` is u8 (height, width, channels), of the size that `chain` was lowered for. Throws Error where the image,
/// the result and the rows between them need more than the memory limit.
Tensor run_pass(const LoweredChain& chain, const Tensor& image, const PassOptions& options);

struct FiledResult {
  Tensor tensor;  ///< a view of the file
  double seconds_writing = 0;
};

/// The same for a chain that has stages, with the rows going to the empty `file`, as a .npy, while they are in cache.
FiledResult run_pass_into(const File& file, const LoweredChain& chain, const Tensor& image, const PassOptions& options);

}  // namespace triroute
