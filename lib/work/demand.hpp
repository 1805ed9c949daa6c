#pragma once

#include <vector>

#include "core/tensor.hpp"

namespace triroute {

/// What one item of a given type asks of any device, and what it yields.
struct Demand {
  std::vector<TensorType> results;
  double operations = 0;      ///< a multiply-add counts as two
  double memory_bytes = 0;    ///< the least that must pass through the device's memory
  double resident_bytes = 0;  ///< put on the device once for the whole job: weights, tables
  int launches = 1;           ///< kernels started for one chunk
};

}  // namespace triroute
