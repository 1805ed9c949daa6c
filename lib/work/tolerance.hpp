#pragma once

#include <string>

#include "core/tensor.hpp"

namespace triroute {

struct Tolerance {
  double relative = 1e-4;
  double absolute = 1e-7;
  bool image = false;  ///< 8-bit values may differ by one level instead
};

/// Empty where `found` keeps the tolerance: norm(found - wanted) <= relative * norm(wanted) + absolute * sqrt(n),
/// with shapes and values that are not finite equal. Otherwise, how it does not.
std::string difference(const Tensor& found, const Tensor& wanted, const Tolerance& tolerance);

/// Every element as a double.
std::vector<double> to_doubles(const Tensor& tensor);

bool is_finite(const Tensor& tensor);

}  // namespace triroute
