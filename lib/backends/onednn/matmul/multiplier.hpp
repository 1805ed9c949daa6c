#pragma once

#include <optional>

#include "backends/onednn/library.hpp"
#include "backends/onednn/weights.hpp"
#include "work/matmul.hpp"

namespace triroute::onednn {

/// a * b for one pair of types, in one precision. It keeps what it has made of a shared operand.
class Multiplier {
 public:
  /// Asks oneDNN how it would multiply, on the calling thread's number of threads, and compiles nothing yet.
  Multiplier(const MatmulWork& work, const TensorType& a, const TensorType& b, Product product, Precision precision,
             int threads);

  bool needs_blas() const { return !description_; }
  std::string implementation() const;

  /// Compiles, and prepares the shared operands.
  void set_up(const Tensor& a, const Tensor& b, WeightStore& store);
  Tensor multiply(const Tensor& a, const Tensor& b);

 private:
  Tensor stored(const Tensor& operand) const;

  const MatmulWork& work_;
  Product product_;
  Precision precision_;
  int threads_;
  bool emulated_;
  Descriptor plain_b_;
  dnnl::primitive_desc description_;

  dnnl::primitive primitive_;
  dnnl::stream stream_;
  std::unordered_map<int, dnnl::memory> arguments_;
  std::optional<Tensor> shared_a_;
  std::optional<Tensor> shared_b_;
  std::shared_ptr<const PackedWeights> packed_b_;
};

}  // namespace triroute::onednn
