#pragma once

#include <span>

#include "device/backend.hpp"
#include "manifest/machine.hpp"

namespace triroute {

/// A back end for each device of a machine file and each runtime that its costs name. They have `computers` really
/// do the work, and report the time, energy and faults that the file states. Both arguments have to outlive them.
std::vector<std::unique_ptr<Backend>> make_sim_backends(const Machine& machine, std::span<Backend* const> computers);

}  // namespace triroute
