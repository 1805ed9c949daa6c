// NVIDIA's meter. Its library is a driver like any other, so it is loaded only in a worker.
#pragma once

#include <string>
#include <string_view>

#include "device/description.hpp"
#include "energy/meter.hpp"

namespace triroute {

/// `executable`, given this as its only argument, has to call `serve_nvml_worker`.
inline constexpr std::string_view kNvmlWorkerArgument = "--nvml-worker";
int serve_nvml_worker();

namespace meters {

/// Starts nothing until it is opened.
Meter nvml_meter(const Device& device, const std::string& executable);

}  // namespace meters
}  // namespace triroute
