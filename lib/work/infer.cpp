#include "work/infer.hpp"

#include <algorithm>

#include "work/onnx/passes.hpp"
#include "work/onnx/signature.hpp"
#include "work/onnx/translate.hpp"

namespace triroute {

std::vector<std::string> input_names(const Model& model) {
  std::vector<std::string> names;
  names.reserve(model.inputs.size());
  for (const nn::ModelInput& input : model.inputs) names.push_back(input.name);
  return names;
}

std::vector<std::string> weight_files(const Model& model) {
  return {model.weight_files.begin(), model.weight_files.end()};
}

std::vector<std::string> output_names(const Model& model) { return model.graph.outputs; }

std::vector<std::string> operation_names(const Model& model) {
  std::vector<std::string> types;
  for (const nn::OnnxNode& node : model.graph.nodes) {
    if (std::find(types.begin(), types.end(), node.type) == types.end()) types.push_back(node.type);
  }
  return types;
}

std::optional<Demand> demand_of(const InferWork& work, std::span<const TensorType> inputs) {
  const nn::Translation translation = nn::translate(work, nn::placeholders(inputs));
  nn::require_supported(*work.model, translation);
  return translation.graph ? std::optional(nn::demand_of(*translation.graph)) : std::nullopt;
}

}  // namespace triroute
