// How items meet a model's inputs and outputs: with or without a batch axis of 1.
#pragma once

#include <span>

#include "work/onnx/graph.hpp"
#include "work/onnx/model.hpp"

namespace triroute::nn {

/// i64 (batch, 128)
std::string describe(const ModelInput& input);

/// An item's tensors in the shapes that the model takes. Throws Invalid, naming a tensor that does not fit.
std::vector<Tensor> fit_inputs(const Model& model, std::span<const Tensor> item);

/// Tensors without elements, for asking about a type of item.
std::vector<Tensor> placeholders(std::span<const TensorType> types);

/// The inputs of one sample, where the model leaves nothing open but its batch size.
std::optional<std::vector<TensorType>> declared_inputs(const Model& model);

/// The types of one item's results, which have no batch axis.
std::vector<TensorType> result_types(const Graph& single);

}  // namespace triroute::nn
