#pragma once

#include "device/backend.hpp"

namespace triroute {

/// Each chunk is one process: one item, or one batch.
std::unique_ptr<Program> make_command_program(const CommandWork& work, const ProgramOptions& options);

}  // namespace triroute
