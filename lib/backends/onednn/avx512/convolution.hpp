// A convolution of a padded, channels-last image, cut into blocks of pixels and panels of output channels.
#pragma once

#include "backends/onednn/avx512/kernels.hpp"
#include "backends/onednn/plan.hpp"
#include "backends/onednn/weights.hpp"

namespace triroute::onednn::avx512 {

enum class Weights {
  packed,
  packed_in_passing,  ///< a panel at a time, in each run: no set-up and no second copy
  fixed_point,
};

struct Panel {
  std::int64_t group;
  Range outputs;
  std::int64_t offset;  ///< in bytes, among the packed weights

  std::int64_t width() const { return divide_up(outputs.count, kFloats) * kFloats; }
};

class Convolution {
 public:
  struct Operands {
    Placed data, result;
    std::optional<Placed> bias, addend;
    Activation activation;
    ScaledWeights weights;
  };

  /// `conv`'s padding is in the data already.
  Convolution(const nn::Conv& conv, Weights kind, Operands operands);

  /// None where they are packed in passing.
  std::size_t packed_size() const { return kind_ == Weights::packed_in_passing ? 0 : packed_size_; }
  void pack(std::byte* packed) const;

  /// For each thread.
  std::int64_t scratch_size() const;
  void run(const Frame& frame, const std::byte* packed, std::byte* scratch) const;

 private:
  void run_units(const Frame& frame, const std::byte* packed, std::byte* scratch, Range units) const;
  void find_origins(std::int64_t first, std::span<std::int64_t> origins) const;
  Filters filters() const { return operands_.weights.filters(); }
  Filters filters(const Panel& panel) const { return filters().part(panel.outputs.first, panel.outputs.count); }
  std::int64_t depth() const { return std::ssize(taps_); }

  Weights kind_;
  Operands operands_;
  Shape strides_;
  std::vector<std::int64_t> taps_;  ///< from a patch's origin to each of its elements
  std::vector<Range> runs_;         ///< the same, with neighbours joined
  std::vector<Panel> panels_;
  std::size_t packed_size_ = 0;
  std::int64_t pixels_;
  std::int64_t block_;  ///< pixels
};

}  // namespace triroute::onednn::avx512
