// The row kernels that map or move pixels. Only pixel_kernels.cpp includes this.
#pragma once

#include "backends/host/pixel_kernels.hpp"
#include "backends/host/pixel_vectors.hpp"
#include "pixel_math.h"

namespace triroute {
namespace {

// Each pixel by itself

#if defined(__AVX512VBMI__)
void look_up(Row in, uint8_t* out, size_t length, const uint8_t* table) {
  const __m512i part[] = {load<__m512i>(table), load<__m512i>(table + 64), load<__m512i>(table + 128),
                          load<__m512i>(table + 192)};
  for (size_t at = 0; at < length; at += kBytes) {
    const auto index = load_streaming<__m512i>(in + at);
    store(out + at,
          _mm512_mask_blend_epi8(_mm512_movepi8_mask(index), _mm512_permutex2var_epi8(part[0], index, part[1]),
                                 _mm512_permutex2var_epi8(part[2], index, part[3])));
  }
}
#elif defined(__AVX2__)
/// A byte shuffle looks up 16 entries, and gives 0 for a negative index. With each 16 stored as their difference from
/// the 16 before, stepping the index down and summing telescopes to the entry wanted.
void look_up(Row in, uint8_t* out, size_t length, const uint8_t* table) {
  __m256i difference[16];
  for (int part = 0; part < 16; ++part) {
    const __m128i before = part % 8 == 0 ? __m128i{} : load<__m128i>(table + 16 * (part - 1));
    difference[part] = _mm256_broadcastsi128_si256(load<__m128i>(table + 16 * part) ^ before);
  }
  for (size_t at = 0; at < length; at += sizeof(__m256i)) {
    const auto level = load_streaming<__m256i>(in + at);
    __m256i index = level & _mm256_set1_epi8(0x7F);
    __m256i dark{};
    __m256i light{};
    for (int part = 0; part < 8; ++part) {
      dark ^= _mm256_shuffle_epi8(difference[part], index);
      light ^= _mm256_shuffle_epi8(difference[part + 8], index);
      index = _mm256_sub_epi8(index, _mm256_set1_epi8(16));
    }
    store(out + at, _mm256_blendv_epi8(dark, light, level));
  }
}
#else
void look_up(Row in, uint8_t* out, size_t length, const uint8_t* table) {
#pragma GCC unroll 8
  for (size_t at = 0; at < length; ++at) out[at] = table[in[at]];
}
#endif

void threshold(Row in, uint8_t* out, size_t length, uint8_t level) {
  for (size_t at = 0; at < length; at += kBytes) store(out + at, load_streaming<U8>(in + at) > level);
}

void copy_alpha(Row in, uint8_t* out, int width) {
  for (int at = 0; at < 4 * width; at += kBytes) {
    store(out + at, (load<U32>(out + at) & 0x00FFFFFF) | (load<U32>(in + at) & 0xFF000000));
  }
}

/// Rounds a loop's count up, so that the compiler's vector loop needs no tail.
int whole_vectors(int count) { return (count + kBytes - 1) & -kBytes; }

#if defined(__AVX2__)
/// `pixel_gray` as two multiply-adds of 16-bit pairs, which no compiler finds by itself.
template <int kChannels>
void gray(Row in, uint8_t* out, int width) {
  const auto levels = [](Row from) {
    const U32 pixels = load_pixels<kChannels>(from);
    const U32 red_blue = pixels & 0x00FF00FF;
    const U32 green = bits_as<U32>(bits_as<U16>(pixels) >> 8);
    const I32 sum = multiply_pairs(red_blue, kLumaRed | kLumaBlue << 16) + multiply_pairs(green, kLumaGreen);
    return pixel_luma_level(sum);
  };
  for (int x = 0; x < width; x += kBytes, in += kBytes * kChannels) {
    constexpr int kStep = kLanes * kChannels;
    store(out + x, narrow(levels(in), levels(in + kStep), levels(in + 2 * kStep), levels(in + 3 * kStep)));
  }
}
#else
template <int kChannels>
void gray(Row __restrict in, uint8_t* __restrict out, int width) {
  const size_t count = whole_vectors(width);
  for (size_t x = 0; x < count; ++x, in += kChannels) out[x] = pixel_gray(in[0], in[1], in[2]);
}
#endif

void gray(Row in, uint8_t* out, int width, int channels) { (channels == 3 ? gray<3> : gray<4>)(in, out, width); }

template <int (*kWeigh)(int, int)>
void weigh_by_alpha(Row __restrict in, uint8_t* __restrict out, int width) {
  const size_t count = whole_vectors(width);
  for (size_t x = 0; x < count; ++x) {
    const auto pixel = load<std::uint32_t>(in + 4 * x);
    std::uint32_t result = pixel & 0xFF000000;
    for (int shift = 0; shift < 24; shift += 8) result |= kWeigh(pixel >> shift & 0xFF, pixel >> 24) << shift;
    store(out + 4 * x, result);
  }
}

void normalize_planes(Row in, float* const* planes, int width, int channels, const float* gain, const float* bias) {
  with_channels(channels, [&]<int kChannels>() {
    struct {
      float* out;
      float gain, bias;
    } plane[kChannels];
    for (int c = 0; c < kChannels; ++c) plane[c] = {planes[c], gain[c], bias[c]};
#pragma omp simd
    for (int x = 0; x < width; ++x) {
      for (int c = 0; c < kChannels; ++c) {
        plane[c].out[x] = pixel_normalize(in[x * kChannels + c], plane[c].gain, plane[c].bias);
      }
    }
  });
}

void normalize_pixels(Row __restrict in, float* __restrict out, int width, int channels, const float* gain,
                      const float* bias) {
  with_channels(channels, [&]<int kChannels>() {
    float gains[kChannels];
    float biases[kChannels];
    for (int c = 0; c < kChannels; ++c) gains[c] = gain[c], biases[c] = bias[c];
#pragma omp simd
    for (int x = 0; x < width; ++x) {
      for (int c = 0; c < kChannels; ++c) {
        out[x * kChannels + c] = pixel_normalize(in[x * kChannels + c], gains[c], biases[c]);
      }
    }
  });
}

// Moving pixels

void mirror(Row in, uint8_t* out, int width, int channels) {
  with_channels(channels, [&]<int kChannels>() {
    static constexpr int kPixels = sizeof(Shuffled) / kChannels;
    constexpr auto kSource = [](int at) {
      return (kPixels - 1 - at / kChannels % kPixels) * kChannels + at % kChannels;
    };
    uint8_t* to = out;
    int left = width;
    for (; left >= kPixels; left -= kPixels, to += kPixels * kChannels) {
      __builtin_prefetch(in + width * kChannels + (to - out));  // The next row, most likely, and forwards.
      const auto pixels = load<Shuffled>(in + (left - kPixels) * kChannels);
      store(to, shuffle<kSource>(pixels, pixels));
    }
    for (; left > 0; --left, to += kChannels) __builtin_memcpy(to, in + (left - 1) * kChannels, kChannels);
  });
}

template <int kChannels>
void swap_red_and_blue(Row in, uint8_t* out, int width) {
  static constexpr int kStep = sizeof(Shuffled) / kChannels * kChannels;
  constexpr auto kSource = [](int at) { return at >= kStep || at % kChannels == 3 ? at : at + 2 - at % kChannels * 2; };
  for (int at = 0; at < width * kChannels; at += kStep) {
    const auto pixels = load<Shuffled>(in + at);
    store(out + at, shuffle<kSource>(pixels, pixels));
  }
}

void swap_red_and_blue(Row in, uint8_t* out, int width, int channels) {
  (channels == 3 ? swap_red_and_blue<3> : swap_red_and_blue<4>)(in, out, width);
}

void transpose_tile(Row in, std::ptrdiff_t in_stride, uint8_t* out, std::ptrdiff_t out_stride) {
  U8x16 tile[16];
  for (int i = 0; i < 16; ++i) tile[i] = load<U8x16>(in + i * in_stride);
  transpose(tile);
  for (int i = 0; i < 16; ++i) store(out + i * out_stride, tile[i]);
}

}  // namespace
}  // namespace triroute
