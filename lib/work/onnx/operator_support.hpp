// What `probe` says of each of a model's operators.
#pragma once

#include <map>

#include "work/onnx/translate.hpp"

namespace triroute::nn {

struct OperatorSupport {
  std::string type;
  std::string implementation;  ///< empty where it is not supported
  std::string reason;          ///< why not
};

/// For each node of the model's file that needs a step, what does it. Nothing, where the model was not lowered.
using Implementations = std::optional<std::map<int, std::string>>;

/// `Step` has `origins` and `implementation`.
template <typename Step>
Implementations implementations_in(const std::vector<Step>& steps) {
  std::map<int, std::string> by_node;  // a node's last step is its own; those before only bring operands into shape
  for (const Step& step : steps) {
    for (const int origin : step.origins) by_node[origin] = step.implementation;
  }
  return by_node;
}

std::vector<OperatorSupport> operator_support(const Model& model, std::span<const Obstacle> obstacles,
                                              const Implementations& implementations);

}  // namespace triroute::nn
