// A convolution's constant weights, with the factors that fusion left beside them.
#pragma once

#include <cstdint>

namespace triroute::onednn {

/// The weights of some output channels as ONNX stores them: by output, then input channel, then position.
struct Filters {
  const float* weights;
  const float* factors;  ///< one for each output, or none
  std::int64_t outputs, channels, positions;

  std::int64_t depth() const { return channels * positions; }
  float factor(std::int64_t output) const { return factors != nullptr ? factors[output] : 1; }
  Filters part(std::int64_t first, std::int64_t count) const {
    return {weights + first * depth(), factors != nullptr ? factors + first : nullptr, count, channels, positions};
  }
};

}  // namespace triroute::onednn
