// The row kernels that combine neighbouring pixels. Only pixel_kernels.cpp includes this.
#pragma once

#include "backends/host/pixel_kernels.hpp"
#include "backends/host/pixel_vectors.hpp"
#include "pixel_math.h"

namespace triroute {
namespace {

// Resampling

void pick_across(Row in, uint8_t* out, const AcrossFilter& filter) {
  with_channels(filter.channels, [in, out, filter]<int kChannels>() {
#pragma GCC unroll 4
    for (int x = 0; x < filter.width; ++x) {
      __builtin_memcpy(out + x * kChannels, in + (filter.first[x] - filter.origin) * kChannels, kChannels == 1 ? 1 : 4);
    }
  });
}

/// Rounds a half up, as `pixel_resampled` does.
template <typename Vector>
Vector mean(Vector a, Vector b) {
  Vector means;
#pragma omp simd
  for (int i = 0; i < kCountOf<Vector>; ++i) means[i] = (a[i] + b[i] + 1) >> 1;
  return means;
}

void halve_across(Row in, uint8_t* out, int width, int channels) {
  with_channels(channels, [=]<int kChannels>() {
    static constexpr int kStep = sizeof(Shuffled) / kChannels * kChannels;
    static constexpr auto kLeft = [](int at) { return at % kStep * 2 - at % kStep % kChannels; };
    for (int at = 0; at < width * kChannels; at += kStep) {
      const auto front = load_streaming<Shuffled>(in + 2 * at);
      const auto back = load_streaming<Shuffled>(in + 2 * at + sizeof(Shuffled));
      store(out + at,
            mean(shuffle<kLeft>(front, back), shuffle<[](int i) { return kLeft(i) + kChannels; }>(front, back)));
    }
  });
}

void halve_down(Row upper, Row lower, uint8_t* out, size_t length) {
  for (size_t at = 0; at < length; at += kBytes) store(out + at, mean(load<U8>(upper + at), load<U8>(lower + at)));
}

/// From `kBytes` samples of `kLanes` rows to a vector for each sample.
void rows_to_columns(const Row* rows, size_t at, I32* columns) {
  U32 square[kLanes];
  for (int i = 0; i < kLanes; ++i) square[i] = load<U32>(rows[i] + at);
  transpose(square);
#pragma GCC unroll 64
  for (int i = 0; i < kBytes; ++i) columns[i] = quarter(square[i / 4], i % 4);
}

void columns_to_rows(const I32* columns, uint8_t* out, size_t stride) {
  U32 square[kLanes];
  for (int i = 0; i < kLanes; ++i, columns += 4)
    square[i] = join_quarters(columns[0], columns[1], columns[2], columns[3]);
  transpose(square);
  for (int i = 0; i < kLanes; ++i) store(out + i * stride, square[i]);
}

/// With a row in each lane, a filter across the rows is as regular as one down them.
template <int kChannels>
void resample_lanes(const Row* in, uint8_t* out, size_t out_stride, const AcrossFilter filter) {
  auto* const columns = static_cast<I32*>(filter.columns);
  const size_t reach = static_cast<size_t>(filter.taps) * kChannels;
  size_t held_from = 0;  // the samples that `columns` holds
  size_t held_to = 0;
  I32 results[kBytes + kChannels] = {};
  int waiting = 0;
  const std::int32_t* weights = filter.weights;
  for (int x = 0; x < filter.width; ++x, weights += filter.taps) {
    const size_t from = static_cast<size_t>(filter.first[x] - filter.origin) * kChannels;
    if (from + reach + kBytes > held_from + filter.column_capacity) held_from = held_to = from;
    for (; held_to < from + reach; held_to += kBytes) rows_to_columns(in, held_to, columns + (held_to - held_from));

    const I32* column = columns + (from - held_from);
    I32 sums[kChannels] = {};
    for (int tap = 0; tap < filter.taps; ++tap, column += kChannels) {
      for (int c = 0; c < kChannels; ++c) sums[c] += column[c] * weights[tap];
    }
    for (const I32 sum : sums) results[waiting++] = pixel_resampled(sum);
    if (waiting < kBytes) continue;
    columns_to_rows(results, out, out_stride);
    out += kBytes;
    waiting -= kBytes;
    for (int c = 0; c < kChannels; ++c) results[c] = results[kBytes + c];
  }
  if (waiting > 0) columns_to_rows(results, out, out_stride);
}

void resample_across(const Row* in, uint8_t* out, size_t out_stride, const AcrossFilter& filter) {
  with_channels(filter.channels, [&]<int kChannels>() {
    for (int y = 0; y < kStripRows; y += kLanes) {
      resample_lanes<kChannels>(in + y, out + y * out_stride, out_stride, filter);
    }
  });
}

void resample_down(const Row* in, uint8_t* out, size_t length, const std::int32_t* weights, int taps) {
  for (size_t at = 0; at < length; at += kBytes) {
    I32 sums[4] = {};
    for (int tap = 0; tap < taps; ++tap) {
      const U32 samples = load<U32>(in[tap] + at);
      for (int i = 0; i < 4; ++i) sums[i] += quarter(samples, i) * weights[tap];
    }
    for (I32& sum : sums) sum = pixel_resampled(sum);
    store(out + at, join_quarters(sums[0], sums[1], sums[2], sums[3]));
  }
}

// Neighbourhoods

void to_floats(Row __restrict in, float* __restrict out, size_t length) {
  for (size_t at = 0; at < length; at += kBytes) {
    for (int i = 0; i < kBytes; ++i) out[at + i] = in[at + i];
  }
}

void convolve(const Row* in, uint8_t* out, size_t length, const float* weights, int taps) {
  for (size_t at = 0; at < length; at += kBytes) {
    F32 sums[4] = {};
    for (int tap = 0; tap < taps; ++tap) {
      for (int i = 0; i < 4; ++i) sums[i] += load<F32>(in[tap] + at * sizeof(float) + i * kBytes) * weights[tap];
    }
    const auto levels = [&](int i) { return __builtin_convertvector(pixel_round(sums[i]), I32); };
    store(out + at, narrow(levels(0), levels(1), levels(2), levels(3)));
  }
}

void convolve_whole(const Row* in, uint8_t* out, size_t length, const std::int16_t* weights, int taps) {
  const auto levels = [](U16 sums) {
    const I16 with_sign = bits_as<I16>(sums);
    return bits_as<U16>(smaller(with_sign > 0 ? with_sign : I16{}, I16{} + 255));
  };
  for (size_t at = 0; at < length; at += kBytes) {
    Halves sums{};
    for (int tap = 0; tap < taps; ++tap) {
      const U16 weight = U16{} + static_cast<std::uint16_t>(weights[tap]);
      const Halves samples = Halves::load_from(in[tap] + at);
      sums = sums + Halves{samples.even * weight, samples.odd * weight};
    }
    store(out + at, levels(sums.even) | levels(sums.odd) << 8);
  }
}

/// The weights of a blur as vectors, from its edge to its centre. A `kRadius` above 0 keeps them in registers.
template <int kRadius>
class BlurTaps {
 public:
  BlurTaps(const std::uint16_t* weights, int radius) : weights_(weights), radius_(kRadius > 0 ? kRadius : radius) {
    for (int tap = 0; kRadius > 0 && tap <= kRadius; ++tap) held_[tap] = U16{} + weights[tap];
  }

  /// `samples_at(tap)` is an address. The odd bytes ride along in the sum of whole lanes, and are taken out at the end.
  template <typename Locate>
  [[gnu::always_inline]] Halves sum(Locate samples_at) const {
    const U16 centre = load<U16>(samples_at(radius_));
    U16 whole = centre * weight(radius_);
    U16 odd = (centre >> 8) * weight(radius_);
    for (int tap = 0; tap < radius_; ++tap) {
      const U16 before = load<U16>(samples_at(tap));
      const U16 after = load<U16>(samples_at(2 * radius_ - tap));
      whole += (before + after) * weight(tap);
      odd += ((before >> 8) + (after >> 8)) * weight(tap);
    }
    return {whole - (odd << 8), odd};
  }

 private:
  U16 weight(int tap) const { return kRadius > 0 ? held_[tap] : U16{} + weights_[tap]; }

  const std::uint16_t* weights_;
  int radius_;
  U16 held_[kRadius + 1];
};

template <typename Function>
[[gnu::always_inline]] inline void with_blur_taps(const std::uint16_t* weights, int radius, Function function) {
  if (radius == 1) return function(BlurTaps<1>(weights, radius));
  if (radius == 2) return function(BlurTaps<2>(weights, radius));
  if (radius == 3) return function(BlurTaps<3>(weights, radius));
  function(BlurTaps<0>(weights, radius));
}

[[gnu::flatten]] void blur_across(Row in, uint8_t* sums, size_t length, int channels, const std::uint16_t* weights,
                                  int radius) {
  with_blur_taps(weights, radius, [=](const auto taps) {
    for (size_t at = 0; at < length; at += kBytes) {
      const auto [even, odd] = taps.sum([=](int tap) { return in + at + tap * channels; });
      store(sums + 2 * at, even);
      store(sums + 2 * at + kBytes, odd);
    }
  });
}

[[gnu::flatten]] void blur_down(const Row* sums, uint8_t* __restrict out, size_t length, const std::uint16_t* weights,
                                int radius) {
  with_blur_taps(weights, radius, [=](const auto taps) {
    const auto levels = [&](size_t at) {
      const auto [low, high] = taps.sum([=](int tap) { return sums[tap] + at; });
      return pixel_blurred(high, low);
    };
    for (size_t at = 0; at < length; at += kBytes) store(out + at, levels(2 * at) | levels(2 * at + kBytes) << 8);
  });
}

/// gx * gx + gy * gy, held at 65535 or wherever else the magnitude is clamped anyway.
U16 squared_length(U16 gx, U16 gy) {
  const auto square = [](U16 gradient) {
    const I16 with_sign = bits_as<I16>(gradient);
    const U16 size = smaller(bits_as<U16>(with_sign < 0 ? -with_sign : with_sign), U16{} + 255);
    return size * size;
  };
  return square(gx) + smaller(square(gy), ~square(gx));
}

/// Calls `emit(at, squared lengths)` for each vector of samples.
template <typename Emit>
void for_each_gradient(const Row* in, size_t length, int channels, Emit emit) {
  const Row rows[] = {in[0], in[1], in[2]};
  for (size_t at = 0; at < length; at += kBytes) {
    const auto sample = [&](int x, int y) { return Halves::load_from(rows[y] + at + x * channels); };
    const Halves falling = sample(2, 2) - sample(0, 0);
    const Halves rising = sample(2, 0) - sample(0, 2);
    const Halves across = sample(2, 1) - sample(0, 1);
    const Halves down = sample(1, 2) - sample(1, 0);
    const Halves gx = falling + rising + across + across;
    const Halves gy = falling - rising + down + down;
    emit(at, Halves{squared_length(gx.even, gy.even), squared_length(gx.odd, gy.odd)});
  }
}

void sobel(const Row* in, uint8_t* out, size_t length, int channels) {
  for_each_gradient(in, length, channels, [out](size_t at, Halves squared) {
    const U32 even = bits_as<U32>(squared.even);
    const U32 odd = bits_as<U32>(squared.odd);
    const auto magnitudes = [](U32 squares) {
      I32 levels;
#pragma omp simd
      for (int i = 0; i < kLanes; ++i) levels[i] = pixel_magnitude(squares[i]);
      return levels;
    };
    store(out + at, join_quarters(magnitudes(even & 0xFFFF), magnitudes(odd & 0xFFFF), magnitudes(even >> 16),
                                  magnitudes(odd >> 16)));
  });
}

void sobel_threshold(const Row* in, uint8_t* out, size_t length, int channels, uint8_t level) {
  // A root rounds to more than `level` exactly where its square is above level * (level + 1).
  const U16 limit = U16{} + static_cast<std::uint16_t>(level * (level + 1));
  for_each_gradient(in, length, channels, [=](size_t at, Halves squared) {
    store(out + at, (squared.even > limit ? U16{} + 0x00FF : U16{}) | (squared.odd > limit ? U16{} + 0xFF00 : U16{}));
  });
}

}  // namespace
}  // namespace triroute
