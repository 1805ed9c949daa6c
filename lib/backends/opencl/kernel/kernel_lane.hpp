#pragma once

#include <deque>

#include "backends/opencl/conveyor.hpp"
#include "backends/opencl/kernel/launcher.hpp"

namespace triroute::opencl {

/// What one job's lanes on one unit have in common.
struct KernelOnUnit {
  const KernelRecipe& recipe;
  std::shared_ptr<const UserProgram> program;
  std::deque<SharedBuffer> shared = std::deque<SharedBuffer>(recipe.operands.size());  ///< by operand
};

std::vector<Launcher> launchers_of(const UserProgram& program, const KernelRecipe& recipe);

/// Throws Error where the walk's arrays do not fit the unit.
void require_room(const Unit& unit, const kernel::Walk& walk);

/// `job` outlives the lane.
std::unique_ptr<Lane> open_kernel_lane(KernelOnUnit& job, const ProgramOptions& options);

}  // namespace triroute::opencl
