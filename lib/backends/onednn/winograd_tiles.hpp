// The transforms of Winograd's F(4x4, 3x3), which makes 4 x 4 results from 6 x 6 pixels with 36 multiplications, not
// 144.
#pragma once

#include "backends/onednn/activation.hpp"
#include "backends/onednn/filters.hpp"

namespace triroute::onednn::winograd {

inline constexpr int kResults = 4;  ///< along one side of a tile
inline constexpr int kPixels = 6;
inline constexpr int kPoints = kPixels * kPixels;
/// Channel counts are multiples of this.
inline constexpr int kLanes = 16;

/// Where a tile lies in a channels-last image. It may reach past the edges.
struct Tile {
  std::int64_t height, width, channels;
  std::int64_t top, left;
};

/// What is done to results before they are stored, in this order.
struct Finish {
  const float* bias = nullptr;
  const float* addend = nullptr;  ///< an image like the result, and perhaps the same one
  Activation activation;
};

/// From (outputs, inputs, 3, 3) to (points, outputs / width, inputs, width).
void transform_weights(const Filters& filters, std::int64_t width, float* transformed);

/// In both, the channels of successive points lie `plane` elements apart.
void transform_data(const float* image, const Tile& tile, float* points, std::int64_t plane);
void transform_results(const float* points, std::int64_t plane, const Finish& finish, const Tile& tile, float* image);

}  // namespace triroute::onednn::winograd
