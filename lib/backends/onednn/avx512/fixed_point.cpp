// Products of 16-bit integers, half as fast again as the processor's peak in bf16.
//
// Winograd's identity, a0 b0 + a1 b1 = (a0 + b1)(a1 + b0) - a0 a1 - b0 b1, trades a multiplication for two additions,
// since the last two terms belong to a row and a column alone. The additions run on units that a plain product leaves
// idle, and all are busy when two numbers in three are paired. In integers the identity is exact; in bf16 it would lose
// most of the bits.
//
// A tile or a panel starts with each line's scale, then each line's sum of a0 a1. The numbers follow, two to a word.
#if defined(__x86_64__)
#include <cfloat>
#include <vector>

#include "backends/onednn/avx512/vectors.hpp"

namespace triroute::onednn::avx512 {
namespace {

// No element exceeds its row's length, so a + b fits 16 bits. By Cauchy and Schwarz, a whole sum fits 32. Both hold
// after rounding, which adds at most half the root of `kDeepestFixed` to a length.
constexpr float kRowLength = 24'500;
constexpr float kLargestWeight = 8'190;
constexpr float kColumnLength = 85'000;

constexpr int kPanelVectors = kFixedPanel / kFloats;
constexpr std::int64_t kTileChunk = kTallestTile * kFloats;  ///< words
/// Of so many chunks, the first is paired with the second.
constexpr std::int64_t kGroup = 3;

TRIROUTE_AVX512_INLINE __m512i rounded_pairs(__m512 low, __m512 high) {
  return _mm512_mask_blend_epi16(0xAAAAAAAA, _mm512_cvtps_epi32(low), _mm512_slli_epi32(_mm512_cvtps_epi32(high), 16));
}

/// With an allowance for the squares that were too small for f32, so that it is never too short.
TRIROUTE_AVX512_INLINE __m512 length_from(__m512 squares) {
  return _mm512_sqrt_ps(squares + _mm512_set1_ps(kDeepestFixed * FLT_MIN));
}

/// Returns the sum of the squares. It writes zeros for up to a chunk past the end.
template <bool kNarrow>
TRIROUTE_AVX512_INLINE float gather_patch(const PatchRuns& patches, std::int64_t origin, const float* importance,
                                          float* patch) {
  __m512 squares[2] = {};
  for (const Range run : patches.runs) {
    for (std::int64_t done = 0; done < run.count; done += kFixedChunk) {
      const std::uint64_t lanes = (std::uint64_t{1} << std::min(run.count - done, kFixedChunk)) - 1;
      TRIROUTE_UNROLLED for (int half = 0; half < 2; ++half) {
        const std::int64_t tap = done + half * kFloats;
        const __m512 weighed = load_floats<kNarrow>(patches.data, origin + run.first + tap, lanes >> half * kFloats) *
                               _mm512_loadu_ps(importance + tap);
        squares[half] = _mm512_fmadd_ps(weighed, weighed, squares[half]);
        _mm512_storeu_ps(patch + tap, weighed);
      }
    }
    importance += run.count;
    patch += run.count;
  }
  _mm512_storeu_ps(patch, __m512{});
  _mm512_storeu_ps(patch + kFloats, __m512{});
  return _mm512_reduce_add_ps(squares[0] + squares[1]);
}

/// Returns the row's sum of a0 a1.
TRIROUTE_AVX512_INLINE std::int32_t round_patch(const float* patch, std::int64_t chunks, float factor,
                                                std::int32_t* words) {
  __m512i excess = _mm512_setzero_si512();
  for (std::int64_t first = 0; first < chunks; first += kGroup) {
    __m512i group[kGroup] = {};
    TRIROUTE_UNROLLED for (int member = 0; member < kGroup; ++member) {
      if (first + member >= chunks) continue;
      const float* chunk = patch + (first + member) * kFixedChunk;
      group[member] = rounded_pairs(_mm512_loadu_ps(chunk) * factor, _mm512_loadu_ps(chunk + kFloats) * factor);
      _mm512_storeu_si512(words + (first + member) * kTileChunk, group[member]);
    }
    excess = _mm512_dpwssd_epi32(excess, group[0], group[1]);
  }
  return _mm512_reduce_add_epi32(excess);
}

template <bool kNarrow>
TRIROUTE_AVX512 void round_tiles(const PatchRuns& patches, const float* importance, float* scratch, std::byte* tile) {
  const std::int64_t count = std::ssize(patches.origins), height = tile_height(count);
  const std::int64_t room = patch_room(patches.depth), chunks = divide_up(patches.depth, kFixedChunk);
  for (std::int64_t first = 0; first < count; first += height, tile += fixed_bytes(kTallestTile, patches.depth)) {
    float squares[kFloats] = {}, factors[kFloats];
    for (std::int64_t row = 0; row < height; ++row) {
      const std::int64_t origin = patches.origins[std::min(first + row, count - 1)];
      squares[row] = gather_patch<kNarrow>(patches, origin, importance, scratch + row * room);
    }
    const __m512 scales = length_from(_mm512_loadu_ps(squares)) * (1 / kRowLength);
    _mm512_mask_storeu_ps(tile, first_lanes(kTallestTile), scales);
    _mm512_storeu_ps(factors, 1 / scales);
    std::int32_t* excess = reinterpret_cast<std::int32_t*>(tile) + kTallestTile;
    for (std::int64_t row = 0; row < height; ++row)
      excess[row] = round_patch(scratch + row * room, chunks, factors[row], excess + kTallestTile + row * kFloats);
  }
}

/// GCC copies the sums to and fro around the intrinsic, which takes the very units that the additions need.
TRIROUTE_AVX512_INLINE void add_products(__m512i& sums, __m512i left, __m512i right) {
  asm("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(left), "v"(right));
}

template <int kChunks, int kRows>
TRIROUTE_AVX512_INLINE void add_group(const std::int32_t*& words, const __m512i*& weights, Lookahead& lookahead,
                                      __m512i (&sums)[kRows][kPanelVectors]) {
#pragma GCC unroll 1
  for (const std::int32_t* end = words + kFloats; words != end; ++words, weights += kChunks * kPanelVectors) {
    lookahead.advance();
    TRIROUTE_UNROLLED for (int row = 0; row < kRows; ++row) {
      __m512i a[kChunks];
      TRIROUTE_UNROLLED for (int chunk = 0; chunk < kChunks; ++chunk) {
        a[chunk] = _mm512_set1_epi32(words[chunk * kTileChunk + row * kFloats]);
      }
      TRIROUTE_UNROLLED for (int vector = 0; vector < kPanelVectors; ++vector) {
        const __m512i* b = weights + vector * kChunks;
        if constexpr (kChunks > 1)
          add_products(sums[row][vector], _mm512_add_epi16(a[0], b[1]), _mm512_add_epi16(a[1], b[0]));
        if constexpr (kChunks != 2) add_products(sums[row][vector], a[kChunks - 1], b[kChunks - 1]);
      }
    }
  }
  words += kChunks * kTileChunk - kFloats;
}

template <int kRows, bool kNarrow>
TRIROUTE_AVX512 void multiply_fixed_tiles(const std::byte* tile, std::int64_t rows, std::int64_t depth,
                                          const std::byte* panel, const Destination& to) {
  const auto* header = reinterpret_cast<const __m512i*>(panel);
  Lookahead lookahead(panel + fixed_bytes(kFixedPanel, depth), kGroup * kPanelVectors * kCacheLine,
                      divide_up(rows, kRows));
  for (std::int64_t first = 0; first < rows; first += kRows, tile += fixed_bytes(kTallestTile, depth)) {
    const std::int64_t wanted = std::min<std::int64_t>(kRows, rows - first);
    if (kNarrow || to.addend != nullptr) fetch_tile(first, wanted, to);
    const std::int32_t* excess = reinterpret_cast<const std::int32_t*>(tile) + kTallestTile;
    __m512i sums[kRows][kPanelVectors];
    TRIROUTE_UNROLLED for (int row = 0; row < kRows; ++row) {
      TRIROUTE_UNROLLED for (int vector = 0; vector < kPanelVectors; ++vector) {
        sums[row][vector] = _mm512_sub_epi32(header[kPanelVectors + vector], _mm512_set1_epi32(excess[row]));
      }
    }
    const std::int32_t* words = excess + kTallestTile;
    const __m512i* weights = header + 2 * kPanelVectors;
    std::int64_t chunks = divide_up(depth, kFixedChunk);
    for (; chunks >= kGroup; chunks -= kGroup) add_group<kGroup>(words, weights, lookahead, sums);
    if (chunks == 2) add_group<2>(words, weights, lookahead, sums);
    if (chunks == 1) add_group<1>(words, weights, lookahead, sums);

    __m512 results[kRows][kPanelVectors];
    TRIROUTE_UNROLLED for (int row = 0; row < kRows; ++row) {
      TRIROUTE_UNROLLED for (int vector = 0; vector < kPanelVectors; ++vector) {
        results[row][vector] = _mm512_cvtepi32_ps(sums[row][vector]) * reinterpret_cast<const float*>(tile)[row] *
                               _mm512_castsi512_ps(header[vector]);
      }
    }
    store_tile<kNarrow>(results, first, wanted, to);
  }
}

TRIROUTE_AVX512 float sum_of_squares(const float* filter, std::int64_t depth) {
  __m512 squares = {};
  for (std::int64_t tap = 0; tap < depth; tap += kFloats) {
    const __m512 weights = load_floats<false>(filter, tap, first_lanes(depth - tap));
    squares += weights * weights;
  }
  return _mm512_reduce_add_ps(squares);
}

TRIROUTE_AVX512 void add_squares(const float* filter, std::int64_t depth, float factor, float* sums) {
  for (std::int64_t tap = 0; tap < depth; tap += kFloats) {
    const __m512 weights = load_floats<false>(filter, tap, first_lanes(depth - tap)) * factor;
    _mm512_storeu_ps(sums + tap, _mm512_fmadd_ps(weights, weights, _mm512_loadu_ps(sums + tap)));
  }
}

/// One vector of a panel's columns. `floats` has a row of the panel's width for each tap.
TRIROUTE_AVX512 void round_columns(float* floats, std::int64_t depth, const float* importance, int vector,
                                   __m512i* panel) {
  __m512 squares = {}, largest = {};
  for (std::int64_t tap = 0; tap < fixed_depth(depth); ++tap) {
    float* row = floats + tap * kFixedPanel;
    const __m512 weights = importance[tap] != 0 ? _mm512_loadu_ps(row) * (1 / importance[tap]) : __m512{};
    _mm512_storeu_ps(row, weights);
    squares = _mm512_fmadd_ps(weights, weights, squares);
    largest = _mm512_max_ps(largest, _mm512_abs_ps(weights));
  }
  const __m512 scales = _mm512_max_ps(largest * (1 / kLargestWeight), length_from(squares) * (1 / kColumnLength));
  const __m512 factors = 1 / scales;
  __m512i excess = _mm512_setzero_si512();
  __m512i* next = panel + 2 * kPanelVectors;
  for (std::int64_t first = 0, chunks = divide_up(depth, kFixedChunk); first < chunks; first += kGroup) {
    const std::int64_t members = std::min(kGroup, chunks - first);
    for (std::int64_t word = 0; word < kFloats; ++word, next += members * kPanelVectors) {
      __m512i* group = next + vector * members;
      for (std::int64_t member = 0; member < members; ++member) {
        const float* row = floats + ((first + member) * kFixedChunk + word) * kFixedPanel;
        group[member] =
            rounded_pairs(_mm512_loadu_ps(row) * factors, _mm512_loadu_ps(row + kFloats * kFixedPanel) * factors);
      }
      if (members > 1) excess = _mm512_dpwssd_epi32(excess, group[0], group[1]);
    }
  }
  panel[vector] = _mm512_castps_si512(scales);
  panel[kPanelVectors + vector] = _mm512_sub_epi32(_mm512_setzero_si512(), excess);
}

}  // namespace

void weigh_taps(const Filters& filters, float* importance) {
  const std::int64_t depth = filters.depth();
  std::vector<float> lengths(filters.outputs);
  for (std::int64_t output = 0; output < filters.outputs; ++output) {
    const float length = std::sqrt(sum_of_squares(filters.weights + output * depth, depth)) * filters.factor(output);
    lengths[output] = std::isnan(length) ? INFINITY : std::abs(length);
  }
  // The longest quarter count only as much as the next, since a later layer may well scale them down.
  std::vector<float> ranked = lengths;
  const auto quartile = ranked.begin() + filters.outputs * 3 / 4;
  std::ranges::nth_element(ranked, quartile);
  std::vector<float> shares(fixed_depth(depth));
  for (std::int64_t output = 0; output < filters.outputs; ++output) {
    const float factor = filters.factor(output) / std::max({lengths[output], *quartile, FLT_MIN});
    add_squares(filters.weights + output * depth, depth, factor, shares.data());
  }
  for (std::int64_t position = 0; position < filters.positions; ++position) {
    for (std::int64_t channel = 0; channel < filters.channels; ++channel)
      *importance++ = std::sqrt(shares[channel * filters.positions + position]);
  }
  std::fill_n(importance, patch_room(depth) - depth, 0);
}

void round_panel(float* floats, std::int64_t depth, const float* importance, std::byte* panel) {
  for (int vector = 0; vector < kPanelVectors; ++vector)
    round_columns(floats + vector * kFloats, depth, importance, vector, reinterpret_cast<__m512i*>(panel));
}

void to_fixed_point(const PatchRuns& patches, const float* importance, std::byte* tiles) {
  std::byte* spare = tiles + divide_up(std::ssize(patches.origins), 7) * fixed_bytes(kTallestTile, patches.depth);
  (patches.narrow ? round_tiles<true> : round_tiles<false>)(patches, importance, reinterpret_cast<float*>(spare),
                                                            tiles);
}

void multiply_fixed(const std::byte* tiles, std::int64_t rows, std::int64_t depth, const std::byte* panel,
                    const Destination& to) {
  static constexpr decltype(&multiply_fixed) kKernels[][2] = {
      {multiply_fixed_tiles<7, false>, multiply_fixed_tiles<7, true>},
      {multiply_fixed_tiles<8, false>, multiply_fixed_tiles<8, true>}};
  kKernels[tile_height(rows) - 7][to.narrow ? 1 : 0](tiles, rows, depth, panel, to);
}

}  // namespace triroute::onednn::avx512
#endif
