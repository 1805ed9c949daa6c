// The part of a convolution's epilogue that triroute's own kernels do as they store a result.
#pragma once

#include <span>

#include "backends/onednn/activation.hpp"
#include "work/onnx/graph.hpp"

namespace triroute::onednn {

/// In the order in which they are applied.
struct Finishing {
  std::optional<nn::ValueId> bias;
  std::optional<nn::ValueId> addend;  ///< of the result's shape
  Activation activation;
  std::span<const nn::Fused> rest;  ///< left for other steps
};

Finishing finishing_of(const nn::Graph& graph, const nn::Node& convolution);

}  // namespace triroute::onednn
