#include "backends/opencl/kernel/user_kernels.hpp"

#include "backends/opencl/kernel/kernel_lane.hpp"

namespace triroute::opencl {
namespace {

void rehearse(const UserProgram& program, const KernelRecipe& recipe, std::int64_t items) {
  std::vector<Launcher> launchers = launchers_of(program, recipe);
  for (const std::int64_t index : {std::int64_t{0}, items - 1}) {
    kernel::Walk walk = kernel::Walk::typical(recipe, index);
    require_room(program.unit(), walk);
    walk.rehearse([&](int launch) { launchers[launch].settle(walk); });
  }
}

}  // namespace

std::shared_ptr<const UserProgram> UserKernels::compiled(const Unit& unit, const KernelRecipe& recipe) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<const UserProgram>& program = programs_[{unit.context()(), recipe.options, recipe.text}];
  if (!program) program = std::make_shared<UserProgram>(unit, recipe.text, recipe.options);
  return program;
}

std::vector<std::string> UserKernels::vet(std::span<const Unit> units, const Work& work) {
  const KernelRecipe& recipe = *recipe_of(work);
  try {
    for (const Unit& unit : units)
      on_device(unit.name(), [&] { rehearse(*compiled(unit, recipe), recipe, work.items); });
  } catch (const Error& error) {
    return {error.what()};
  }
  return {};
}

std::unique_ptr<Program> UserKernels::prepare(std::span<const Unit> units, const Work& work,
                                              const ProgramOptions& options) {
  const KernelRecipe& recipe = *recipe_of(work);
  return make_kernel_program(units, {recipe, [&](const Unit& unit) { return compiled(unit, recipe); }}, options);
}

}  // namespace triroute::opencl
