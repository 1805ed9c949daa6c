#pragma once

#include "device/backend.hpp"

namespace triroute::openvino {

/// Throws Error where the model cannot be compiled for `device`, or would run on another.
std::unique_ptr<Program> make_program(const Work& work, const Device& device, const ProgramOptions& options);

}  // namespace triroute::openvino
