#pragma once

#include <cmath>

namespace triroute::onednn {

/// ReLU, leaky ReLU or clipping. By default it changes nothing.
struct Activation {
  float slope = 1;  ///< below zero
  float low = -INFINITY;
  float high = INFINITY;
};

}  // namespace triroute::onednn
