#pragma once

#include "backends/onednn/assembler.hpp"
#include "work/onnx/passes.hpp"

namespace triroute::onednn {

/// Fuses a graph, and makes steps for it.
Plan lower(nn::Graph graph, const Manner& manner, WeightStore& store);

// The parts of `lower`. Each adds steps, and returns where their result lies.
Placed lower_map(Assembler& assembler, const std::vector<nn::Map>& chain, const std::vector<Placed>& operands,
                 const TensorType& type);
Placed lower_convolution(Assembler& assembler, const nn::Node& node);
Placed lower_matmul(Assembler& assembler, const nn::Node& node);
Placed lower_winograd(Assembler& assembler, const nn::Node& node);
/// The last `steps` of `node`'s epilogue, one by one.
Placed lower_epilogue(Assembler& assembler, const nn::Node& node, Placed result, std::span<const nn::Fused> steps);

bool suits_winograd(const Assembler& assembler, const nn::Node& convolution);

}  // namespace triroute::onednn
