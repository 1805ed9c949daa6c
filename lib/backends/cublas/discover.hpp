// cuBLAS as the rest of triroute sees it. Nothing here calls CUDA.
#pragma once

#include "backends/worker/discovery.hpp"

namespace triroute {

/// A back end for each card that CUDA reaches. `gpus` are those that other runtimes have already named.
/// A missing or broken worker is at most a notice.
Discovery discover_cublas(const DiscoveryOptions& options, std::span<const Device> gpus, bool has_nvidia_card);

namespace cublas {

/// For each of CUDA's cards, the one of `gpus` that it is, or else itself under the next free number. Nothing for one
/// that may be among them, where there is no way to tell.
std::vector<std::optional<Device>> identify(std::span<const Device> cards, std::span<const Device> gpus);

}  // namespace cublas
}  // namespace triroute
