#pragma once

#include "device/backend.hpp"

namespace triroute {

/// Commands and pixel chains, on the CPU and in this process.
std::unique_ptr<Backend> make_host_backend(const Device& cpu);

}  // namespace triroute
