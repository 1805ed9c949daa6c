// A convolution with few channels leaves half of each vector empty. Seen as an image half as wide, whose pixels are
// pairs of neighbours, it has twice the channels; and with channels last, that is the very same memory.
#pragma once

#include <optional>

#include "backends/onednn/plan.hpp"

namespace triroute::onednn {

class PairedColumns {
 public:
  /// Nothing where it would not pay, or the node's shapes or epilogue do not allow it.
  static std::optional<PairedColumns> of(const nn::Graph& graph, const nn::Node& node);

  const nn::Conv& conv() const { return paired_; }
  Shape weights_shape(Shape original) const;
  Bytes weights(const Tensor& original) const;
  static Placed bias(const Placed& original);
  static nn::Layout layout(const nn::Layout& channels_last);

 private:
  nn::Conv paired_;
  std::int64_t padding_ = 0;  ///< the original's, before the first column
};

}  // namespace triroute::onednn
