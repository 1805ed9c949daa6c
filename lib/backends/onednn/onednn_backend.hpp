#pragma once

#include <memory>

#include "device/backend.hpp"

namespace triroute {

/// Runs `infer` work on the processor `cpu` through oneDNN. Starts nothing until it is used.
std::unique_ptr<Backend> make_onednn_backend(const Device& cpu);

}  // namespace triroute
