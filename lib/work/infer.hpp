// What running an ONNX model means, on any device.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "work/demand.hpp"

namespace triroute {

/// A loaded ONNX model: one graph that every device lowers in its own way.
struct Model;

/// Parses the bytes of the file `path`. Throws Invalid for a damaged model; an operator that no back end runs is not
/// an error here, since `Backend::supports` lists those.
std::shared_ptr<const Model> load_model(const std::string& path, const Bytes& content);

/// The inputs that the caller has to give, and the outputs, in the model's order.
std::vector<std::string> input_names(const Model& model);
std::vector<std::string> output_names(const Model& model);

/// The files that hold its external weights, relative to its folder.
std::vector<std::string> weight_files(const Model& model);

/// The distinct operator types, as the model's file names them.
std::vector<std::string> operation_names(const Model& model);

struct InferWork {
  std::string model_path;
  std::string expected_sha256;       ///< empty: any
  std::vector<std::string> outputs;  ///< the model outputs that an item yields, in order; filled in once it is loaded

  std::string sha256;  ///< this and `model` are set by loading
  std::shared_ptr<const Model> model;
};

/// `inputs` are one item's, in the order of `input_names`, each with or without a leading axis of 1. Results have no
/// batch axis. Throws Invalid, naming the tensor, where an input does not fit the model, and Refusal where an
/// operator is unknown. Where shapes depend on the inputs' values, there is no answer.
std::optional<Demand> demand_of(const InferWork& work, std::span<const TensorType> inputs);

}  // namespace triroute
