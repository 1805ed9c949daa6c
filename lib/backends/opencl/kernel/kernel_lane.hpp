#pragma once

#include <functional>

#include "backends/opencl/kernel/launcher.hpp"
#include "device/backend.hpp"

namespace triroute::opencl {

std::vector<Launcher> launchers_of(const UserProgram& program, const KernelRecipe& recipe);

/// Throws Error where the walk's arrays do not fit the unit.
void require_room(const Unit& unit, const kernel::Walk& walk);

struct KernelOrder {
  const KernelRecipe& recipe;  ///< outlives the program
  std::function<std::shared_ptr<const UserProgram>(const Unit&)> compile;
};

std::unique_ptr<Program> make_kernel_program(std::span<const Unit> units, const KernelOrder& order,
                                             const ProgramOptions& options);

}  // namespace triroute::opencl
