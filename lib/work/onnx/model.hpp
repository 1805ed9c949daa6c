// A model as its file has it: ONNX operators joined by names, with shapes that may be open.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "core/tensor.hpp"

namespace triroute {
namespace nn {

struct OnnxGraph;

/// `monostate` stands for a kind of value that triroute does not read.
using Attribute = std::variant<std::monostate, std::int64_t, float, std::string, std::vector<std::int64_t>,
                               std::vector<float>, Tensor, std::shared_ptr<const OnnxGraph>>;

struct OnnxNode {
  std::string type;  ///< Conv; outside the standard domain, com.microsoft.QLinearAdd
  std::string name;
  std::vector<std::string> inputs;  ///< an empty name leaves an optional one out
  std::vector<std::string> outputs;
  std::map<std::string, Attribute, std::less<>> attributes;
};

struct OnnxGraph {
  std::vector<OnnxNode> nodes;
  std::map<std::string, Tensor> weights;
  std::vector<std::string> outputs;
};

struct Dimension {
  std::optional<std::int64_t> extent;  ///< nothing: each item decides
  std::string name;
};

struct ModelInput {
  std::string name;
  DType dtype = DType::f32;
  std::optional<std::vector<Dimension>> shape;
};

/// An input or output as the file declares it, for people to read.
struct Port {
  std::string name;
  std::string type;  ///< i64 (batch, 128); empty where the file gives none that triroute knows
};

/// The element type that ONNX numbers `code`. Throws Refusal where triroute has none such.
DType dtype_from_onnx(std::int64_t code);

/// A serialised TensorProto, as ONNX's test data has them. Throws Failure.
Tensor parse_tensor(const Bytes& content);

}  // namespace nn

struct Model {
  nn::OnnxGraph graph;
  std::vector<nn::ModelInput> inputs;
  std::int64_t opset = 0;
  std::set<std::string> weight_files;  ///< as the model names them, from its own folder
  /// Inputs and weights of types that no device takes, such as strings.
  std::vector<std::string> obstacles;
  std::vector<nn::Port> input_ports;
  std::vector<nn::Port> output_ports;
};

}  // namespace triroute
