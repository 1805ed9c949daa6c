// Seeded random chains of pixel ops.
#pragma once

#include <random>

#include "work/pixel_stages.hpp"

namespace triroute::testing {

class ChainMaker {
 public:
  explicit ChainMaker(unsigned seed) : random_(seed) {}

  /// Mostly small, with widths on both sides of every vector length.
  ImageSize image_size() {
    return {between(1, one_in(3) ? 5 : 150), between(1, one_in(3) ? 5 : 40), std::array{1, 3, 4}[between(0, 2)]};
  }

  PixelWork work_for(ImageSize size, int most_ops = 5) {
    PixelWork work{.channels = size.channels};
    for (int count = between(1, most_ops); count > 0; --count)
      work.ops.push_back(op_for(lower_chain(work, {size}).size));
    if (one_in(4)) {
      work.ops.emplace_back(TensorOp{0.004, {0.1, 0.2, 0.3, 0.4}, {0.5, 0.6, 0.7, 0.8}, one_in(2), one_in(2)});
    }
    return work;
  }

 private:
  int between(int least, int most) { return least + static_cast<int>(random_() % (most - least + 1)); }
  bool one_in(int count) { return between(1, count) == 1; }

  PixelOp op_for(ImageSize size) {
    const int width = between(1, size.width);
    const int height = between(1, size.height);
    ConvolveOp convolve{between(1, 4), between(1, 4)};
    for (int i = 0; i < convolve.width * convolve.height; ++i) convolve.weights.push_back(between(-3, 5) / 6.0F);
    const ResizeOp resize{.width = between(1, 140),
                          .height = between(1, 40),
                          .filter = static_cast<ResizeFilter>(between(0, 4)),
                          .pad = one_in(3),
                          .anchor = static_cast<Anchor>(between(0, 8)),
                          .fill = {1, 2, 3, 4}};
    const std::vector<PixelOp> choices{resize,
                                       resize,
                                       CropOp{width, height, between(0, size.width - width), std::nullopt},
                                       FlipOp{one_in(2), one_in(2)},
                                       RotateOp{between(0, 3)},
                                       GrayOp{},
                                       GammaOp{between(1, 30) / 10.0},
                                       LinearOp{between(-8, 8) / 4.0, between(-50, 200) * 1.0},
                                       ThresholdOp{between(0, 255) * 1.0},
                                       BlurOp{.sigma = between(0, 20) / 10.0, .size = 2 * between(0, 4) + 1},
                                       SobelOp{},
                                       convolve};
    return choices[between(0, std::ssize(choices) - 1)];
  }

  std::mt19937 random_;
};

}  // namespace triroute::testing
