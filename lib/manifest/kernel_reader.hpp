#pragma once

#include "manifest/node.hpp"
#include "work/kernel.hpp"

namespace triroute {

inline constexpr auto kKernelKeys = keywords("source", "options", "buffers", "steps", "result", "flops", "bytes");

/// Reads `job` into `work`, whose definition holds `kKernelKeys` and gains what else they depend on. The sources are
/// named, not yet read, unless `job` is the definition of opened work.
void read_kernel_work(const Node& job, Work& work);

/// Gives `work` its opened recipe, with its hash completed, and adds what was set to the definition.
void define_opened_kernel(Work& work, KernelRecipe recipe);

}  // namespace triroute
