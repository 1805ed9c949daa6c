#pragma once

#include "backends/onednn/assembler.hpp"

namespace triroute::onednn {

/// Steps for a fused graph. Products run in `precision`, and all else in the graph's own types.
Plan lower(const nn::Graph& graph, Precision precision, WeightStore& store);

// The parts of `lower`. Each adds steps, and returns where their result lies.
Placed lower_map(Assembler& assembler, const nn::Map& map, const std::vector<Placed>& operands, const TensorType& type);
Placed lower_convolution(Assembler& assembler, const nn::Node& node);
Placed lower_matmul(Assembler& assembler, const nn::Node& node);

}  // namespace triroute::onednn
