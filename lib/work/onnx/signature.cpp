#include "work/onnx/signature.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace triroute::nn {
namespace {

bool fits(const std::vector<Dimension>& declared, const Shape& shape) {
  return std::equal(
      declared.begin(), declared.end(), shape.begin(), shape.end(),
      [](const Dimension& wanted, std::int64_t extent) { return wanted.extent.value_or(extent) == extent; });
}

Tensor fit_input(const ModelInput& input, const Tensor& given) {
  Tensor fitted = given;
  if (input.shape && given.shape.size() < input.shape->size()) {
    fitted.shape.insert(fitted.shape.begin(), 1);
  } else if (input.shape && given.shape.size() > input.shape->size() && given.shape.front() == 1) {
    fitted.shape.erase(fitted.shape.begin());
  }
  if (given.dtype != input.dtype || (input.shape && !fits(*input.shape, fitted.shape))) {
    throw Invalid("the model's input \"{}\": expected {}, found {}", input.name, describe(input),
                  to_string(given.type()));
  }
  return fitted;
}

bool has_batch_axis(const Shape& shape) { return !shape.empty() && shape.front() == 1; }

}  // namespace

std::string describe(const ModelInput& input) {
  if (!input.shape) return std::string(name_of(input.dtype));
  std::vector<std::string> extents;
  for (const Dimension& dimension : *input.shape) {
    extents.push_back(dimension.extent         ? std::to_string(*dimension.extent)
                      : dimension.name.empty() ? "any"
                                               : dimension.name);
  }
  return fmt::format("{} ({})", name_of(input.dtype), join(extents));
}

std::vector<Tensor> fit_inputs(const Model& model, std::span<const Tensor> item) {
  if (item.size() != model.inputs.size()) {
    std::vector<std::string> names;
    names.reserve(model.inputs.size());
    for (const ModelInput& input : model.inputs) names.push_back(input.name);
    throw Invalid("the model expects {} ({}), found {}; name each under `operands`",
                  counted(std::ssize(names), "input"), join(names), item.size());
  }
  std::vector<Tensor> fitted;
  fitted.reserve(item.size());
  for (const ModelInput& input : model.inputs) fitted.push_back(fit_input(input, item[fitted.size()]));
  return fitted;
}

std::vector<Tensor> placeholders(std::span<const TensorType> types) {
  std::vector<Tensor> tensors;
  tensors.reserve(types.size());
  for (const TensorType& type : types) tensors.push_back({type.dtype, type.shape});
  return tensors;
}

std::optional<std::vector<TensorType>> declared_inputs(const Model& model) {
  std::vector<TensorType> types;
  for (const ModelInput& input : model.inputs) {
    if (!input.shape) return std::nullopt;
    Shape shape;
    for (const Dimension& dimension : *input.shape) {
      if (!dimension.extent && !shape.empty()) return std::nullopt;
      shape.push_back(dimension.extent.value_or(1));
    }
    types.push_back({input.dtype, shape});
  }
  return types;
}

std::vector<TensorType> result_types(const Graph& single) {
  const bool takes_a_sample = std::any_of(single.inputs.begin(), single.inputs.end(),
                                          [&](ValueId id) { return has_batch_axis(single.shape(id)); });
  std::vector<TensorType> types;
  for (const ValueId id : single.outputs) {
    Shape& shape = types.emplace_back(single.values[id].type).shape;
    if (takes_a_sample && has_batch_axis(shape)) shape.erase(shape.begin());
  }
  return types;
}

}  // namespace triroute::nn
