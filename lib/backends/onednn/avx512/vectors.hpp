// What the kernels share.
#pragma once

// GCC 12 takes its own placeholders for undefined lanes to be mistakes.
#pragma GCC diagnostic push
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#include <algorithm>

#include "backends/onednn/avx512/kernels.hpp"

// By attribute and not by flag, so that no copy of a library's inline function comes to need these instructions.
#define TRIROUTE_AVX512 [[gnu::target("avx512f,avx512vl,avx512bw,avx512dq,avx512vnni,avx512bf16,fma")]]
#define TRIROUTE_AVX512_INLINE TRIROUTE_AVX512 [[gnu::always_inline]] inline
/// Arrays of vectors stay in registers only where every loop over them is written out.
#define TRIROUTE_UNROLLED _Pragma("GCC unroll 16")

namespace triroute::onednn::avx512 {

inline constexpr std::int64_t kCacheLine = 64;

/// The first `count` lanes: none below 1, and all from 16 up.
inline __mmask16 first_lanes(std::int64_t count) { return (1U << std::clamp<std::int64_t>(count, 0, kFloats)) - 1; }

template <bool kNarrow>
TRIROUTE_AVX512_INLINE __m512 load_floats(const void* base, std::int64_t index, __mmask16 lanes) {
  if constexpr (kNarrow) {
    const __m256i halves = _mm256_maskz_loadu_epi16(lanes, static_cast<const std::uint16_t*>(base) + index);
    return _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_cvtepu16_epi32(halves), 16));
  }
  return _mm512_maskz_loadu_ps(lanes, static_cast<const float*>(base) + index);
}

/// Asks for a stretch of memory a little at a time, so that it arrives while the arithmetic goes on.
class Lookahead {
 public:
  Lookahead(const void* start, std::int64_t bytes, std::int64_t steps)
      : next_(reinterpret_cast<std::uintptr_t>(start)), step_(std::min(kCacheLine, divide_up(bytes, steps))) {}

  [[gnu::always_inline]] void advance() {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it may run past the end of the memory, where a pointer may not
    __builtin_prefetch(reinterpret_cast<const void*>(next_), 0, 2);
    next_ += step_;
  }

 private:
  std::uintptr_t next_;
  std::uintptr_t step_;
};

/// Finishes a tile of sums, and stores its first `rows` rows.
template <bool kNarrow, int kRows, int kVectors>
TRIROUTE_AVX512_INLINE void store_tile(__m512 (&sums)[kRows][kVectors], std::int64_t first_row, std::int64_t rows,
                                       const Destination& destination) {
  const Destination to = destination;  // a copy, which the stores cannot change
  const __m512 low = _mm512_set1_ps(to.activation.low), high = _mm512_set1_ps(to.activation.high);
  const __m512 slope = _mm512_set1_ps(to.activation.slope);
  const bool leaks = to.activation.slope != 1;
  __mmask16 lanes[kVectors];
  __m512 bias[kVectors] = {};
  TRIROUTE_UNROLLED for (int vector = 0; vector < kVectors; ++vector) {
    lanes[vector] = first_lanes(to.columns - vector * kFloats);
    if (to.bias != nullptr) bias[vector] = load_floats<false>(to.bias, vector * kFloats, lanes[vector]);
  }
  std::int64_t place = first_row * to.stride;
  TRIROUTE_UNROLLED for (int row = 0; row < kRows; ++row, place += to.stride) {
    if (row >= rows) continue;
    TRIROUTE_UNROLLED for (int vector = 0; vector < kVectors; ++vector) {
      __m512& sum = sums[row][vector];
      sum += bias[vector];
      if (to.addend != nullptr) sum += load_floats<kNarrow>(to.addend, place + vector * kFloats, lanes[vector]);
      if (leaks) sum = _mm512_mask_mul_ps(sum, _mm512_cmplt_ps_mask(sum, __m512{}), sum, slope);
      sum = _mm512_min_ps(high, _mm512_max_ps(low, sum));  // in this order, NaN passes
      if constexpr (!kNarrow) _mm512_mask_storeu_ps(to.results + 4 * (place + vector * kFloats), lanes[vector], sum);
    }
    if constexpr (kNarrow) {
      static_assert(kVectors == 2);
      _mm512_mask_storeu_epi16(to.results + 2 * place, _mm512_kunpackw(lanes[1], lanes[0]),
                               reinterpret_cast<__m512i>(_mm512_cvtne2ps_pbh(sums[row][1], sums[row][0])));
    }
  }
}

/// Starts fetching what `store_tile` will touch.
[[gnu::always_inline]] inline void fetch_tile(std::int64_t first_row, std::int64_t rows, const Destination& to) {
  const std::int64_t size = to.narrow ? 2 : 4;
  const std::byte* start = to.addend != nullptr ? to.addend : to.results;
  for (std::int64_t row = first_row; row < first_row + rows; ++row) {
    for (std::int64_t byte = 0; byte < to.columns * size; byte += kCacheLine)
      __builtin_prefetch(start + row * to.stride * size + byte, 0, 2);
  }
}

}  // namespace triroute::onednn::avx512
