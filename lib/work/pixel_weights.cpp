#include "work/pixel_weights.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "pixel_math.h"

namespace triroute {
namespace {

int nearest(double position) { return static_cast<int>(std::floor(position + 0.5)); }

double sinc(double x) { return x == 0 ? 1 : std::sin(x * std::numbers::pi) / (x * std::numbers::pi); }

double catmull_rom(double distance) {
  if (distance < 1) return (1.5 * distance - 2.5) * distance * distance + 1;
  return distance < 2 ? (((distance - 5) * distance + 8) * distance - 4) * -0.5 : 0;
}

struct Curve {
  double radius;
  double (*at)(double);
};

/// In the order of `ResizeFilter`.
constexpr std::array<Curve, 4> kCurves{{
    {1, [](double x) { return std::max(0.0, 1 - std::abs(x)); }},
    {2, [](double x) { return catmull_rom(std::abs(x)); }},
    {3, [](double x) { return x >= -3 && x < 3 ? sinc(x) * sinc(x / 3) : 0; }},
    {0.5, [](double x) { return x > -0.5 && x <= 0.5 ? 1.0 : 0.0; }},
}};

ResampleStage nearest_weights(Axis axis, int input_size, double start, double step, int result_size) {
  ResampleStage stage{.axis = axis, .weights = std::vector<std::int32_t>(result_size, 1 << kResampleBits)};
  // Stepping, not multiplying, decides the ties as Pillow does.
  double position = start + step / 2;
  for (int i = 0; i < result_size; ++i, position += step) {
    stage.first.push_back(std::min(static_cast<int>(position), input_size - 1));
  }
  return stage;
}

/// Half of a Gaussian's weights, from its edge to its centre, in any scale.
std::vector<double> gaussian_half(int size, double sigma) {
  if (sigma == 0) {
    // OpenCV's own small kernels.
    if (size == 3) return {1, 2};
    if (size == 5) return {1, 4, 6};
    if (size == 7) return {2, 7, 14, 18};
    if (size == 9) return {4, 13, 30, 51, 60};
    sigma = 0.15 * size + 0.35;
  }
  std::vector<double> half;
  for (int distance = size / 2; distance > 0; --distance) half.push_back(std::exp(-std::pow(distance / sigma, 2) / 2));
  half.push_back(1);
  return half;
}

}  // namespace

ResampleStage resample_weights(Axis axis, ResizeFilter filter, int input_size, double start, double length,
                               int result_size) {
  const double step = length / result_size;
  if (filter == ResizeFilter::nearest) return nearest_weights(axis, input_size, start, step, result_size);

  const Curve& curve = kCurves[static_cast<int>(filter)];
  const double stretch = std::max(step, 1.0);  // widening the curve is what keeps a reduction from aliasing
  const double reach = curve.radius * stretch;
  const auto centre_of = [&](int i) { return start + (i + 0.5) * step; };
  const auto inputs_of = [&](int i) {
    return Interval{std::max(nearest(centre_of(i) - reach), 0), std::min(nearest(centre_of(i) + reach), input_size)};
  };

  ResampleStage stage{.axis = axis, .first = std::vector<std::int32_t>(result_size)};
  for (int i = 0; i < result_size; ++i) stage.taps = std::max(stage.taps, inputs_of(i).size());
  stage.weights.resize(static_cast<std::size_t>(result_size) * stage.taps);
  std::vector<double> exact;
  for (int i = 0; i < result_size; ++i) {
    const Interval inputs = inputs_of(i);
    exact.clear();
    for (int at = inputs.begin; at < inputs.end; ++at) {
      exact.push_back(curve.at((at - centre_of(i) + 0.5) * (1 / stretch)));
    }
    const double total = std::accumulate(exact.begin(), exact.end(), 0.0);
    stage.first[i] = std::min(inputs.begin, input_size - stage.taps);
    std::size_t to = static_cast<std::size_t>(i) * stage.taps + inputs.begin - stage.first[i];
    for (const double weight : exact) {
      const double scaled = total == 0 ? 0 : weight / total * (1 << kResampleBits);
      stage.weights[to++] = static_cast<std::int32_t>(scaled + std::copysign(0.5, scaled));
    }
  }
  return stage;
}

BlurStage blur_weights(const BlurOp& blur) {
  const int size = blur.size > 0 ? blur.size : static_cast<int>(std::nearbyint(blur.sigma * 6 + 1)) | 1;
  const std::vector<double> half = gaussian_half(size, blur.sigma);
  const double total = 2 * std::accumulate(half.begin(), half.end(), 0.0) - half.back();
  std::vector<std::uint16_t> weights(size);
  int centre = 1 << kBlurBits;
  double carried = 0;  // each weight's rounding error goes to the next, so that a wide kernel keeps its tails
  for (int i = 0; i < size / 2; ++i) {
    const double wanted = half[i] / total * (1 << kBlurBits) + carried;
    weights[i] = weights[size - 1 - i] = static_cast<std::uint16_t>(std::nearbyint(wanted));
    carried = wanted - weights[i];
    centre -= 2 * weights[i];
  }
  weights[size / 2] = centre;
  const auto zeros = std::ranges::find_if(weights, [](int weight) { return weight != 0; }) - weights.begin();
  return {{weights.begin() + zeros, weights.end() - zeros}};
}

}  // namespace triroute
