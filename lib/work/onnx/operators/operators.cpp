#include "work/onnx/operators/operators.hpp"

#include <unordered_map>

namespace triroute::nn {

bool Operator::understands(std::string_view attribute) const {
  return attribute.find(' ') == std::string_view::npos &&
         fmt::format(" {} ", attributes).find(fmt::format(" {} ", attribute)) != std::string::npos;
}

std::span<const OperatorFamily> operator_families() {
  static const OperatorFamily kFamilies[] = {
      {"Convolutions, products and pooling", layer_operators()},
      {"Normalisation", normalisation_operators()},
      {"Arithmetic, logic and activations", arithmetic_operators()},
      {"Reductions and ordering", reduction_operators()},
      {"Shapes and constants", shape_operators()},
      {"Indexing", indexing_operators()},
      {"Resizing and padding", resize_operators()},
      {"Quantised", quantised_operators()},
  };
  return kFamilies;
}

const Operator* find_operator(std::string_view type) {
  static const auto kByType = [] {
    std::unordered_map<std::string_view, const Operator*> by_type;
    for (const OperatorFamily& family : operator_families()) {
      for (const Operator& entry : family.operators) by_type[entry.type] = &entry;
    }
    return by_type;
  }();
  const auto found = kByType.find(type);
  return found == kByType.end() ? nullptr : found->second;
}

}  // namespace triroute::nn
