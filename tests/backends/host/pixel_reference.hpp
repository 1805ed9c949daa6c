// Each stage as its definition reads, one sample at a time over whole images.
#pragma once

#include <algorithm>
#include <cmath>

#include "pixel_math.h"
#include "work/pixel_stages.hpp"

namespace triroute::testing {

/// One sample of a stage's result.
struct ReferenceSample {
  const std::uint8_t* pixels;
  ImageSize in;
  int x, y, c;

  int at(int column, int row, int channel) const { return pixels[(row * in.width + column) * in.channels + channel]; }
  int at(int column, int row) const { return at(column, row, c); }
  int near(int dx, int dy) const { return at(pixel_reflect(x + dx, in.width), pixel_reflect(y + dy, in.height)); }

  float operator()(const LookupStage& lookup) const { return c == 3 ? at(x, y) : lookup.table[at(x, y)]; }
  float operator()(const GrayStage& /*gray*/) const { return pixel_gray(at(x, y, 0), at(x, y, 1), at(x, y, 2)); }
  float operator()(const CropStage& crop) const { return at(x + crop.x, y + crop.y); }
  float operator()(const TransposeStage& /*transpose*/) const { return at(y, x); }

  float operator()(const AlphaStage& stage) const {
    const int alpha = at(x, y, 3);
    if (c == 3) return alpha;
    if (stage.premultiply) return std::lround(at(x, y) * alpha / 255.0);
    const int restored = alpha == 0 ? at(x, y) : 255 * at(x, y) / alpha;
    return std::min(restored, 255);
  }

  float operator()(const ResampleStage& resample) const {
    const int i = resample.axis == Axis::x ? x : y;
    int sum = 0;
    for (int tap = 0; tap < resample.taps; ++tap) {
      const int from = resample.first[i] + tap;
      sum += resample.weights[i * resample.taps + tap] * (resample.axis == Axis::x ? at(from, y) : at(x, from));
    }
    return pixel_resampled(sum);
  }

  float operator()(const PadStage& pad) const {
    const bool inside = x >= pad.x && x < pad.x + in.width && y >= pad.y && y < pad.y + in.height;
    return inside ? at(x - pad.x, y - pad.y) : pad.fill[c];
  }

  float operator()(const MirrorStage& mirror) const {
    return mirror.axis == Axis::x ? at(in.width - 1 - x, y) : at(x, in.height - 1 - y);
  }

  float operator()(const BlurStage& blur) const {
    const int size = blur.weights.size();
    int sum = 0;
    for (int row = 0; row < size; ++row) {
      for (int column = 0; column < size; ++column) {
        sum += blur.weights[row] * blur.weights[column] * near(column - size / 2, row - size / 2);
      }
    }
    return std::floor(sum / 65536.0 + 0.5);
  }

  float operator()(const SobelStage& /*sobel*/) const {
    const int gx = near(1, -1) + 2 * near(1, 0) + near(1, 1) - near(-1, -1) - 2 * near(-1, 0) - near(-1, 1);
    const int gy = near(-1, 1) + 2 * near(0, 1) + near(1, 1) - near(-1, -1) - 2 * near(0, -1) - near(1, -1);
    return std::min(std::round(std::hypot(gx, gy)), 255.0);
  }

  float operator()(const ConvolveStage& convolve) const {
    float sum = 0;
    for (int i = 0; i < std::ssize(convolve.weights); ++i) {
      sum +=
          convolve.weights[i] * near(i % convolve.width - convolve.width / 2, i / convolve.width - convolve.height / 2);
    }
    return std::nearbyint(std::clamp(sum, 0.0F, 255.0F));
  }

  float operator()(const TensorStage& tensor) const {
    return pixel_normalize(at(x, y, tensor.source[c]), tensor.gain[c], tensor.bias[c]);
  }
};

inline Tensor run_stage(const PixelStage& stage, const Tensor& image) {
  const auto [width, height, channels] = stage.out;
  const auto* tensor = std::get_if<TensorStage>(&stage.action);
  Tensor result = Tensor::allocate(tensor != nullptr ? DType::f32 : DType::u8, {height, width, channels});
  const std::uint8_t* pixels = image.elements<std::uint8_t>().data();
  std::uint8_t* levels = result.elements<std::uint8_t>().data();
  float* values = result.elements<float>().data();
  for (int i = 0; i < width * height * channels; ++i) {
    const ReferenceSample sample{pixels, stage.in, i / channels % width, i / channels / width, i % channels};
    const float value = std::visit(sample, stage.action);
    if (tensor == nullptr) {
      levels[i] = static_cast<std::uint8_t>(value);
    } else {
      values[tensor->planar ? sample.c * width * height + i / channels : i] = value;
    }
  }
  return result;
}

inline Tensor run_stage_by_stage(const LoweredChain& chain, Tensor image) {
  for (const PixelStage& stage : chain.stages) image = run_stage(stage, image);
  return image;
}

}  // namespace triroute::testing
