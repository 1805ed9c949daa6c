// Operators that OpenVINO 2026.5 reads wrongly: it takes QLinearConv's scale for each output channel as one for each
// input channel, and truncates the results of QLinearAdd and QLinearMul.
#pragma once

#include <openvino/core/extension.hpp>
#include <vector>

namespace triroute::openvino {

/// Readings that replace OpenVINO's own.
std::vector<ov::Extension::Ptr> quantised_conversions();

}  // namespace triroute::openvino
