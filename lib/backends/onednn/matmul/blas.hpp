// Products in f64, which oneDNN lacks on the CPU.
#pragma once

#include "work/matmul.hpp"

namespace triroute::onednn {

/// Why there is no BLAS; empty where there is. The first call loads it.
const std::string& blas_obstacle();

/// All three are dense f64 arrays. Throws Error where there is no BLAS.
void multiply_with_blas(const Product& product, const Tensor& a, const Tensor& b, const Tensor& result, int threads);

}  // namespace triroute::onednn
