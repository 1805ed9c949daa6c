// Products of patches and panels in f32.
#if defined(__x86_64__)
#include "backends/onednn/avx512/vectors.hpp"

namespace triroute::onednn::avx512 {
namespace {

/// Four perfect shuffles of the rows' halves.
TRIROUTE_AVX512_INLINE void transpose(__m512 (&square)[kFloats]) {
  const __m512i front = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
  const __m512i back = _mm512_add_epi32(front, _mm512_set1_epi32(8));
  TRIROUTE_UNROLLED for (int round = 0; round < 4; ++round) {
    __m512 woven[kFloats];
    TRIROUTE_UNROLLED for (int row = 0; row < kFloats; ++row) {
      woven[row] = _mm512_permutex2var_ps(square[row / 2], row % 2 == 0 ? front : back, square[row / 2 + 8]);
    }
    TRIROUTE_UNROLLED for (int row = 0; row < kFloats; ++row) square[row] = woven[row];
  }
}

/// The columns fill `kHalves` half vectors. Some processors multiply a half in half the time.
template <int kRows, int kHalves>
TRIROUTE_AVX512 void multiply_tiles(const Patches& patches, const float* panel, const void* upcoming,
                                    const Destination& to) {
  constexpr int kWhole = kHalves / 2, kVectors = (kHalves + 1) / 2;
  const std::int64_t count = std::ssize(patches.origins);
  Lookahead lookahead(upcoming, kVectors * kCacheLine, divide_up(count, kRows));
  for (std::int64_t first = 0; first < count; first += kRows) {
    const std::int64_t wanted = std::min<std::int64_t>(kRows, count - first);
    if (to.addend != nullptr) fetch_tile(first, wanted, to);
    const float* rows[kRows];
    __m512 sums[kRows][kVectors];
    __m256 halves[kRows];
    TRIROUTE_UNROLLED for (int row = 0; row < kRows; ++row) {
      rows[row] = patches.data + patches.origins[std::min(first + row, count - 1)];
      halves[row] = _mm256_setzero_ps();
      TRIROUTE_UNROLLED for (int vector = 0; vector < kVectors; ++vector) sums[row][vector] = _mm512_setzero_ps();
    }
    const float* weights = panel;
    for (const std::int64_t tap : patches.taps) {
      lookahead.advance();
      TRIROUTE_UNROLLED for (int row = 0; row < kRows; ++row) {
        const __m512 element = _mm512_set1_ps(rows[row][tap]);
        if constexpr (kWhole < kVectors) {
          halves[row] = _mm256_fmadd_ps(_mm512_castps512_ps256(element), _mm256_loadu_ps(weights + kWhole * kFloats),
                                        halves[row]);
        }
        TRIROUTE_UNROLLED for (int vector = 0; vector < kWhole; ++vector) {
          sums[row][vector] = _mm512_fmadd_ps(element, _mm512_loadu_ps(weights + vector * kFloats), sums[row][vector]);
        }
      }
      weights += kVectors * kFloats;
    }
    if constexpr (kWhole < kVectors) {
      TRIROUTE_UNROLLED for (int row = 0; row < kRows; ++row) sums[row][kWhole] = _mm512_zextps256_ps512(halves[row]);
    }
    store_tile<false>(sums, first, wanted, to);
  }
}

TRIROUTE_AVX512 void pack_vector(const Filters& filters, std::int64_t width, float* panel) {
  const std::int64_t depth = filters.depth();
  const __m512 factors = filters.factors != nullptr
                             ? load_floats<false>(filters.factors, 0, first_lanes(filters.outputs))
                             : _mm512_set1_ps(1);
  std::int64_t channel = 0, position = 0;
  for (std::int64_t first = 0; first < depth; first += kFloats) {
    __m512 square[kFloats];
    TRIROUTE_UNROLLED for (int output = 0; output < kFloats; ++output) {
      square[output] = output < filters.outputs
                           ? load_floats<false>(filters.weights, output * depth + first, first_lanes(depth - first))
                           : _mm512_setzero_ps();
    }
    transpose(square);
    TRIROUTE_UNROLLED for (int tap = 0; tap < kFloats; ++tap) {
      if (first + tap >= depth) continue;
      _mm512_storeu_ps(panel + (position * filters.channels + channel) * width, square[tap] * factors);
      if (++position == filters.positions) position = 0, ++channel;
    }
  }
}

}  // namespace

void pack_panel(const Filters& filters, std::int64_t width, float* panel) {
  for (std::int64_t column = 0; column < width; column += kFloats) {
    const std::int64_t first = std::min(column, filters.outputs);
    pack_vector(filters.part(first, std::min(kFloats, filters.outputs - first)), width, panel + column);
  }
}

void multiply(const Patches& patches, const float* panel, const void* upcoming, const Destination& to) {
  static constexpr decltype(&multiply) kKernels[][5] = {
      {multiply_tiles<7, 2>, multiply_tiles<7, 3>, multiply_tiles<7, 4>, multiply_tiles<7, 5>, multiply_tiles<7, 6>},
      {multiply_tiles<8, 2>, multiply_tiles<8, 3>, multiply_tiles<8, 4>, multiply_tiles<8, 5>, multiply_tiles<8, 6>}};
  const std::int64_t halves = divide_up(std::max(to.columns, kFloats), kFloats / 2);
  kKernels[tile_height(std::ssize(patches.origins)) - 7][halves - 2](patches, panel, upcoming, to);
}

}  // namespace triroute::onednn::avx512
#endif
