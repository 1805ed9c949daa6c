// The row sources that combine neighbouring pixels: resampling, blur, Sobel and convolution.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "backends/host/pixel_rows.hpp"
#include "pixel_math.h"

namespace triroute {
namespace {

/// The input's rows, widened by `reach` pixels each way with a reflected border.
class BorderedRows final : public RowSource {
 public:
  BorderedRows(const StageSetting& setting, int reach)
      : input_(setting.input),
        inner_length_(setting.from_length()),
        length_(setting.to_length() + 2 * reach * setting.in.channels) {
    const int channels = setting.in.channels;
    const int left = setting.to.x.begin - reach;
    inner_start_ = (setting.from.x.begin - left) * channels;
    for (const Interval outside : {Interval{left, 0}, Interval{setting.in.width, setting.to.x.end + reach}}) {
      for (int x = outside.begin; x < outside.end; ++x) {
        const int source = pixel_reflect(x, setting.in.width);
        for (int c = 0; c < channels; ++c)
          border_.push_back({(x - left) * channels + c, (source - left) * channels + c});
      }
    }
  }

  std::size_t length() const { return length_; }

  Row get(int y, std::uint8_t* room) override {
    if (border_.empty()) return input_.get(y, room);
    input_.put(y, room + inner_start_, inner_length_);
    for (const auto [to, from] : border_) room[to] = room[from];
    return room;
  }

 private:
  struct Copy {
    int to, from;
  };

  RowSource& input_;
  std::size_t inner_start_;
  std::size_t inner_length_;
  std::size_t length_;
  std::vector<Copy> border_;
};

/// A source whose row y is `filter(rows, room)`, for rows y - reach to y + reach of `input` with a reflected border.
template <typename Filter>
RowSourcePtr filter_down(RowSourcePtr input, std::size_t length, int reach, const StageSetting& setting,
                         Filter filter) {
  RowRing ring(*input, length, 2 * reach + 1, setting);
  return rows_from([input = std::move(input), ring = std::move(ring), rows = std::vector<Row>(2 * reach + 1), reach,
                    height = setting.in.height, filter = std::move(filter)](int y, std::uint8_t* room) mutable {
    ring.hold({std::max(y - reach, 0), std::min(y + reach + 1, height)});
    for (int i = 0; i <= 2 * reach; ++i) rows[i] = ring[pixel_reflect(y - reach + i, height)];
    filter(rows.data(), room);
    return room;
  });
}

/// The same over the stage's input, where each row begins `reach_x` pixels left of the result.
template <typename Filter>
RowSourcePtr filter_rows(const StageSetting& setting, int reach_x, int reach_y, Filter filter) {
  auto bordered = std::make_unique<BorderedRows>(setting, reach_x);
  const std::size_t length = bordered->length();
  return filter_down(std::move(bordered), length, reach_y, setting, std::move(filter));
}

/// Whether each result is the mean of its own two inputs, which needs no multiplying.
bool halves(const ResampleStage& resample, Interval results) {
  if (resample.taps != 2) return false;
  for (int i = results.begin; i < results.end; ++i) {
    constexpr int kHalf = 1 << (kResampleBits - 1);
    if (resample.first[i] != 2 * i || resample.weights[2 * i] != kHalf || resample.weights[2 * i + 1] != kHalf)
      return false;
  }
  return true;
}

AcrossFilter across_filter(const ResampleStage& resample, const StageSetting& setting) {
  const std::size_t left = setting.to.x.begin;
  return {.channels = setting.in.channels,
          .taps = resample.taps,
          .width = setting.to.x.size(),
          .origin = setting.from.x.begin,
          .first = &resample.first[left],
          .weights = &resample.weights[left * resample.taps]};
}

/// Resamples along x, a strip of rows at a time.
class ResampledAcross final : public RowSource {
 public:
  ResampledAcross(const ResampleStage& resample, const StageSetting& setting)
      : setting_(setting),
        filter_(across_filter(resample, setting)),
        ring_(setting.input, setting.from_length(), kStripRows, setting),
        stride_(Scratch::stride_for(setting.to_length())),
        strip_(setting.scratch.rows(setting.to_length(), kStripRows)) {
    // Small enough for the first-level cache, and large enough that few columns are turned twice.
    filter_.column_capacity = 2 * static_cast<std::size_t>(filter_.taps) * filter_.channels + 384;
    filter_.columns = setting.scratch.rows(filter_.column_capacity * 64);
  }

  Row get(int y, std::uint8_t* room) override {
    if (y < held_.begin || y >= held_.end) fill_strip(y - (y - setting_.to.y.begin) % kStripRows);
    return static_cast<Row>(std::memcpy(room, strip_ + (y - held_.begin) * stride_, setting_.to_length()));
  }

 private:
  void fill_strip(int top) {
    held_ = {top, std::min(top + kStripRows, setting_.to.y.end)};
    ring_.hold(held_);
    std::array<Row, kStripRows> rows{};
    for (int i = 0; i < kStripRows; ++i) rows[i] = ring_[std::min(top + i, held_.end - 1)];
    setting_.kernels.resample_across(rows.data(), strip_, stride_, filter_);
  }

  StageSetting setting_;
  AcrossFilter filter_;
  RowRing ring_;
  std::size_t stride_;
  std::uint8_t* strip_;
  Interval held_;
};

RowSourcePtr resampled_down(const ResampleStage& resample, const StageSetting& setting) {
  RowRing ring(setting.input, setting.from_length(), resample.taps, setting);
  return rows_from([&resample, setting, ring = std::move(ring), rows = std::vector<Row>(resample.taps),
                    is_mean = halves(resample, setting.to.y)](int y, std::uint8_t* room) mutable {
    const int taps = resample.taps;
    ring.hold({resample.first[y], resample.first[y] + taps});
    for (int tap = 0; tap < taps; ++tap) rows[tap] = ring[resample.first[y] + tap];
    if (taps == 1) {
      std::memcpy(room, rows[0], setting.to_length());
    } else if (is_mean) {
      setting.kernels.halve_down(rows[0], rows[1], room, setting.to_length());
    } else {
      const std::int32_t* weights = &resample.weights[static_cast<std::size_t>(y) * taps];
      setting.kernels.resample_down(rows.data(), room, setting.to_length(), weights, taps);
    }
    return room;
  });
}

/// Floats sum such weights exactly, so narrow integers give the same levels.
bool sums_in_16_bits(const ConvolveStage& convolve) {
  float most = 0;
  for (const float weight : convolve.weights) most += 255 * std::abs(weight);
  return most <= INT16_MAX && std::ranges::all_of(convolve.weights, [](float w) { return w == std::trunc(w); });
}

/// A filter for `filter_down` that gives `kernel` the weights that are not 0.
template <typename Weight>
auto convolution(const ConvolveStage& convolve, const StageSetting& setting,
                 void (*kernel)(const Row*, std::uint8_t*, std::size_t, const Weight*, int), int sample_size) {
  std::vector<Weight> weights;
  std::vector<std::pair<int, int>> places;  // the row and offset of each
  for (int i = 0; i < std::ssize(convolve.weights); ++i) {
    if (convolve.weights[i] == 0) continue;
    weights.push_back(static_cast<Weight>(convolve.weights[i]));
    places.emplace_back(i / convolve.width, i % convolve.width * setting.in.channels * sample_size);
  }
  return [=, samples = std::vector<Row>(places.size())](const Row* rows, std::uint8_t* out) mutable {
    for (std::size_t i = 0; i < places.size(); ++i) samples[i] = rows[places[i].first] + places[i].second;
    kernel(samples.data(), out, setting.to_length(), weights.data(), std::ssize(weights));
  };
}

}  // namespace

RowSourcePtr rows_of(const ResampleStage& resample, const StageSetting& setting) {
  if (resample.axis == Axis::y) return resampled_down(resample, setting);
  const RowKernels& kernels = setting.kernels;
  const AcrossFilter filter = across_filter(resample, setting);
  if (resample.taps == 1) {
    return map_rows(setting, [&kernels, filter](Row in, std::uint8_t* out) { kernels.pick_across(in, out, filter); });
  }
  if (!halves(resample, setting.to.x)) return std::make_unique<ResampledAcross>(resample, setting);
  return map_rows(setting, [&kernels, filter](Row in, std::uint8_t* out) {
    kernels.halve_across(in, out, filter.width, filter.channels);
  });
}

RowSourcePtr rows_of(const BlurStage& blur, const StageSetting& setting) {
  const int radius = static_cast<int>(blur.weights.size() / 2);
  const std::uint16_t* weights = blur.weights.data();
  BorderedRows bordered(setting, radius);
  std::uint8_t* between = setting.scratch.rows(bordered.length());
  RowSourcePtr sums = rows_from([=, bordered = std::move(bordered)](int y, std::uint8_t* room) mutable {
    setting.kernels.blur_across(bordered.get(y, between), room, setting.to_length(), setting.in.channels, weights,
                                radius);
    return room;
  });
  return filter_down(std::move(sums), 2 * setting.to_length(), radius, setting,
                     [=](const Row* rows, std::uint8_t* out) {
                       setting.kernels.blur_down(rows, out, setting.to_length(), weights, radius);
                     });
}

RowSourcePtr rows_of(const ConvolveStage& convolve, const StageSetting& setting) {
  if (sums_in_16_bits(convolve)) {
    return filter_rows(setting, convolve.width / 2, convolve.height / 2,
                       convolution(convolve, setting, setting.kernels.convolve_whole, 1));
  }
  // Each sample becomes a float once, not once for every weight.
  BorderedRows bordered(setting, convolve.width / 2);
  const std::size_t length = bordered.length();
  std::uint8_t* between = setting.scratch.rows(length);
  RowSourcePtr floats = rows_from([=, bordered = std::move(bordered)](int y, std::uint8_t* room) mutable {
    setting.kernels.to_floats(bordered.get(y, between), reinterpret_cast<float*>(room), length);
    return room;
  });
  return filter_down(std::move(floats), length * sizeof(float), convolve.height / 2, setting,
                     convolution(convolve, setting, setting.kernels.convolve, sizeof(float)));
}

RowSourcePtr rows_of(const SobelStage& /*sobel*/, const StageSetting& setting) {
  return filter_rows(setting, 1, 1, [setting](const Row* rows, std::uint8_t* out) {
    setting.kernels.sobel(rows, out, setting.to_length(), setting.in.channels);
  });
}

RowSourcePtr sobel_threshold_rows(std::uint8_t level, const StageSetting& setting) {
  return filter_rows(setting, 1, 1, [setting, level](const Row* rows, std::uint8_t* out) {
    setting.kernels.sobel_threshold(rows, out, setting.to_length(), setting.in.channels, level);
  });
}

}  // namespace triroute
