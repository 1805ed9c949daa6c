// What runs on OpenVINO, as far as that can be said without asking it.
#pragma once

#include "device/backend.hpp"

namespace triroute::openvino {

inline constexpr std::string_view kRuntime = "openvino";

/// What OpenVINO calls a device. Never AUTO, which starts on the CPU and leaves the NPU out.
inline std::string plugin_for(const Device& device) { return device.device_class == DeviceClass::npu ? "NPU" : "CPU"; }

inline std::string implementation_on(const Device& device) { return "openvino:" + plugin_for(device); }

/// Provisional, where there is no obstacle: which operators a device has is known only for a given model.
Support support_of(const Description& description, const Work& work, Precision precision, int cores);

}  // namespace triroute::openvino
