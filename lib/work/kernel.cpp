#include "work/kernel.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "io/npy.hpp"
#include "work/kernel_walk.hpp"

namespace triroute {

const std::string& KernelRecipe::array_name(int array) const {
  return array < std::ssize(operands) ? operands[array].name : buffers[array - operands.size()].name;
}

const KernelRecipe* recipe_of(const Work& work) {
  const auto* kernel = std::get_if<KernelWork>(&work.action);
  return kernel != nullptr ? kernel->recipe.get() : nullptr;
}

std::vector<std::string> operation_names(const KernelRecipe& recipe) {
  std::vector<std::string> names;
  for (const kernel::Launch& launch : recipe.launches) {
    if (std::ranges::count(names, launch.kernel) == 0) names.push_back(launch.kernel);
  }
  return names;
}

std::optional<Demand> demand_of(const KernelRecipe& recipe) {
  kernel::Walk walk = kernel::Walk::typical(recipe, 0);
  const double launches = walk.rehearse([](int /*launch*/) {});
  Demand demand{.launches = static_cast<int>(std::min<double>(launches, INT32_MAX))};
  for (const int result : recipe.results) {
    const std::optional<TensorType>& type = walk.types()[walk.storage_of(result)];
    if (!type) return std::nullopt;
    demand.results.push_back(*type);
  }
  double own_bytes = 0;
  for (int array = 0; array < recipe.arrays(); ++array) {
    if (!walk.types()[array]) return std::nullopt;
    const bool shared = array < std::ssize(recipe.operands) && recipe.operands[array].shared;
    (shared ? demand.resident_bytes : own_bytes) += walk.types()[array]->byte_size();
  }
  demand.operations = recipe.flops ? *walk.amount(*recipe.flops) : NAN;
  demand.memory_bytes = recipe.bytes ? *walk.amount(*recipe.bytes) : recipe.flops ? own_bytes : NAN;
  return demand;
}

Precision precision_of(const KernelRecipe& recipe) {
  const auto is_wide = [](const kernel::Operand& operand) {
    return operand.typical && operand.typical->dtype == DType::f64;
  };
  const bool wide = std::ranges::any_of(recipe.operands, is_wide) ||
                    std::ranges::count(recipe.buffers, DType::f64, &kernel::Buffer::dtype) > 0;
  return wide ? Precision::f64 : Precision::f32;
}

bool is_raw_file(std::string_view path) { return lowercase(path).ends_with(".bin"); }

Tensor decode_kernel_input(const KernelRecipe& recipe, std::string_view path, const Bytes& content) {
  const bool printed_raw =
      path.empty() && !is_npy(content.view()) && std::ranges::any_of(recipe.operands, &kernel::Operand::raw);
  if (is_raw_file(path) || printed_raw) return {DType::u8, {static_cast<std::int64_t>(content.size())}, content};
  if (!is_npy(content.view())) throw Error("it is not a .npy file; raw bytes go in a file whose name ends in .bin");
  return decode_npy(content);
}

}  // namespace triroute
