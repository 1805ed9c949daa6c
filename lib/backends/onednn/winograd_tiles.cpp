#include "backends/onednn/winograd_tiles.hpp"

#include <algorithm>
#include <array>

#include "core/vector_clones.hpp"

namespace triroute::onednn::winograd {
namespace {

using Lanes [[gnu::vector_size(kLanes * sizeof(float)), gnu::aligned(sizeof(float)), gnu::may_alias]] = float;

// The polynomials are evaluated at 0, +-A, +-B and infinity. These lose less to rounding than the textbook's 1 and 2.
constexpr float kA = 0.625F, kB = 1.5F;
constexpr float kAA = kA * kA, kBB = kB * kB;

const Lanes& lanes_at(const float* address) { return *reinterpret_cast<const Lanes*>(address); }
Lanes& lanes_at(float* address) { return *reinterpret_cast<Lanes*>(address); }

// Each transform of one row or column reads `in(i)` and assigns to `out(i)`.

void spread_weights(const auto& in, const auto& out) {
  const Lanes even_a = in(0) + kAA * in(2), even_b = in(0) + kBB * in(2);
  constexpr float kOverA = 1 / (2 * kAA * (kAA - kBB)), kOverB = 1 / (2 * kBB * (kBB - kAA));
  out(0) = in(0) / (kAA * kBB);
  out(1) = (even_a + kA * in(1)) * kOverA;
  out(2) = (even_a - kA * in(1)) * kOverA;
  out(3) = (even_b + kB * in(1)) * kOverB;
  out(4) = (even_b - kB * in(1)) * kOverB;
  out(5) = in(2);
}

void spread_data(const auto& in, const auto& out) {
  const Lanes d0 = in(0), d1 = in(1), d2 = in(2), d3 = in(3), d4 = in(4), d5 = in(5);
  const Lanes even_a = d4 - kBB * d2, odd_a = d3 - kBB * d1;
  const Lanes even_b = d4 - kAA * d2, odd_b = d3 - kAA * d1;
  out(0) = kAA * kBB * d0 + (d4 - (kAA + kBB) * d2);
  out(1) = even_a + kA * odd_a;
  out(2) = even_a - kA * odd_a;
  out(3) = even_b + kB * odd_b;
  out(4) = even_b - kB * odd_b;
  out(5) = kAA * kBB * d1 + (d5 - (kAA + kBB) * d3);
}

void gather_results(const auto& in, const auto& out) {
  const Lanes even_a = in(1) + in(2), odd_a = in(1) - in(2);
  const Lanes even_b = in(3) + in(4), odd_b = in(3) - in(4);
  const Lanes first = in(0), last = in(5);
  out(0) = first + even_a + even_b;
  out(1) = kA * odd_a + kB * odd_b;
  out(2) = kAA * even_a + kBB * even_b;
  out(3) = kAA * kA * odd_a + (kBB * kB * odd_b + last);
}

/// Every `step`th element from `first`, as a transform reads or writes them.
template <typename Element>
auto every(Element* first, std::int64_t step) {
  // `auto` would drop the attribute that lets the address be unaligned.
  return [=](int index) -> decltype(lanes_at(first)) { return lanes_at(first + index * step); };
}

/// Scratch space for one tile, in rows of `kPixels`.
struct Square {
  alignas(64) float elements[kPoints * kLanes];

  auto row(int y) { return every(elements + y * kPixels * kLanes, kLanes); }
  auto column(int x) { return every(elements + x * kLanes, kPixels * kLanes); }
};

bool holds(std::int64_t extent, std::int64_t index) { return index >= 0 && index < extent; }

/// Of `kLanes` outputs.
TRIROUTE_VECTOR_CLONES void transform_filters(const Filters& filters, std::int64_t width, std::int64_t plane,
                                              float* transformed) {
  const std::int64_t inputs = filters.channels;
  // Some inputs at a time, and then point by point, since the planes share a few lines of the cache.
  constexpr std::int64_t kTogether = 8;
  for (std::int64_t first = 0; first < inputs; first += kTogether) {
    Square taps[kTogether], half, whole[kTogether];
    for (int lane = 0; lane < kLanes; ++lane) {
      const float factor = filters.factor(lane);
      const float* next = filters.weights + (lane * inputs + first) * 9;
      for (Square& square : taps) {
        for (int tap = 0; tap < 9; ++tap)
          square.elements[(tap / 3 * kPixels + tap % 3) * kLanes + lane] = *next++ * factor;
      }
    }
    for (int input = 0; input < kTogether; ++input) {
      for (int x = 0; x < 3; ++x) spread_weights(taps[input].column(x), half.column(x));
      for (int y = 0; y < kPixels; ++y) spread_weights(half.row(y), whole[input].row(y));
    }
    for (int point = 0; point < kPoints; ++point) {
      for (int input = 0; input < kTogether; ++input)
        lanes_at(transformed + point * plane + (first + input) * width) = whole[input].row(0)(point);
    }
  }
}

}  // namespace

void transform_weights(const Filters& filters, std::int64_t width, float* transformed) {
  const std::int64_t outputs = filters.outputs, inputs = filters.channels;
#pragma omp parallel for
  for (std::int64_t output = 0; output < outputs; output += kLanes) {
    transform_filters(filters.part(output, kLanes), width, inputs * outputs,
                      transformed + output / width * width * inputs + output % width);
  }
}

TRIROUTE_VECTOR_CLONES void transform_data(const float* image, const Tile& tile, float* points, std::int64_t plane) {
  const auto [height, width, channels, top, left] = tile;
  const bool inside = top >= 0 && left >= 0 && top + kPixels <= height && left + kPixels <= width;
  for (std::int64_t channel = 0; channel < channels; channel += kLanes) {
    const auto pixel = [&](int y, int x) { return image + ((top + y) * width + left + x) * channels + channel; };
    Square half;
    for (int y = 0; y < kPixels; ++y) {
      static constexpr float kZeros[kLanes] = {};
      const auto padded = [&](int x) -> const Lanes& {
        return lanes_at(holds(height, top + y) && holds(width, left + x) ? pixel(y, x) : kZeros);
      };
      if (inside) {
        spread_data(every(pixel(y, 0), channels), half.row(y));
      } else {
        spread_data(padded, half.row(y));
      }
    }
    for (int x = 0; x < kPixels; ++x) spread_data(half.column(x), every(points + x * plane + channel, kPixels * plane));
  }
}

TRIROUTE_VECTOR_CLONES void transform_results(const float* points, std::int64_t plane, const Finish& finish,
                                              const Tile& tile, float* image) {
  const auto [height, width, channels, top, left] = tile;
  const float *bias = finish.bias, *addend = finish.addend;
  const float slope = finish.activation.slope, low = finish.activation.low, high = finish.activation.high;
  const auto rows = static_cast<int>(std::min<std::int64_t>(kResults, height - top));
  const auto columns = static_cast<int>(std::min<std::int64_t>(kResults, width - left));
  for (std::int64_t channel = 0; channel < channels; channel += kLanes) {
    Square half, whole;
    for (int x = 0; x < kPixels; ++x)
      gather_results(every(points + x * plane + channel, kPixels * plane), half.column(x));
    for (int y = 0; y < rows; ++y) {
      gather_results(half.row(y), whole.row(0));
      for (int x = 0; x < columns; ++x) {
        const std::int64_t place = ((top + y) * width + left + x) * channels + channel;
        Lanes& sum = whole.row(0)(x);
        if (bias != nullptr) sum += lanes_at(bias + channel);
        if (addend != nullptr) sum += lanes_at(addend + place);
        // As a plain loop, since compilers split comparisons of vectors wider than the processor's into scalars.
#pragma omp simd
        for (int lane = 0; lane < kLanes; ++lane) {
          const float value = whole.elements[x * kLanes + lane];
          image[place + lane] = std::min(std::max(value < 0 ? value * slope : value, low), high);
        }
      }
    }
  }
}

}  // namespace triroute::onednn::winograd
