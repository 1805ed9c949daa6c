#include "work/work.hpp"

#include "core/hash.hpp"
#include "work/kernel.hpp"

namespace triroute {

std::uint64_t work_hash(const Work& work) {
  if (const KernelRecipe* recipe = recipe_of(work)) return recipe->hash;
  const auto* infer = std::get_if<InferWork>(&work.action);
  if (infer == nullptr) return quick_hash(work.definition);
  std::uint64_t hash = quick_hash(infer->sha256);
  for (const std::string& output : infer->outputs) hash = quick_hash(output, hash);
  return hash;
}

std::vector<std::string> operation_names(const Work& work) {
  if (const auto* pixel = std::get_if<PixelWork>(&work.action)) return operation_names(*pixel);
  if (const auto* infer = std::get_if<InferWork>(&work.action)) return operation_names(*infer->model);
  if (const KernelRecipe* recipe = recipe_of(work)) return operation_names(*recipe);
  if (work.kind() == Kind::matmul) return {"matmul"};
  return {};
}

double Work::input_bytes() const {
  double bytes = 0;
  for (const TensorType& type : typical_input.value_or(std::vector<TensorType>())) bytes += type.byte_size();
  return bytes;
}

double Work::result_bytes() const {
  double bytes = 0;
  for (const TensorType& type : demand.value_or(Demand()).results) bytes += type.byte_size();
  return bytes;
}

}  // namespace triroute
