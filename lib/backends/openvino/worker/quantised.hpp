// Operators that OpenVINO 2026.5 reads wrongly: it takes QLinearConv's scale for each output channel as one for each
// input channel, and truncates the results of QLinearAdd and QLinearMul.
#pragma once

#include "backends/openvino/worker/library.hpp"

namespace triroute::openvino {

/// What to read a model's file with: for one that has such operators, exact readings replace OpenVINO's own. Others
/// keep the forms that its int8 kernels look for.
ov::Core& reader_for(const std::string& path);

}  // namespace triroute::openvino
