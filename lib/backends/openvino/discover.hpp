// OpenVINO as the rest of triroute sees it. Nothing here links to it.
#pragma once

#include "backends/worker/discovery.hpp"

namespace triroute {

/// `npu0` where OpenVINO reaches one, and `cpu/openvino`. A missing or broken worker is at most a notice.
Discovery discover_openvino(const DiscoveryOptions& options, bool has_intel_npu);

}  // namespace triroute
