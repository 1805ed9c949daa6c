// What oneDNN can do on this processor, found by asking it for real primitives.
#pragma once

#include "device/backend.hpp"

namespace triroute::onednn {

class WeightStore;

/// Its primitives against data types.
std::vector<SupportEntry> primitive_support();

/// The operators of one model against `precisions`.
std::vector<SupportEntry> model_support(const Work& work, std::span<const Precision> precisions, WeightStore& store);

/// The name of the implementation that multiplies for a model of this kind.
std::string leading_implementation(bool convolves, Precision precision);

Roofline measure_roofline(int cores);

}  // namespace triroute::onednn
