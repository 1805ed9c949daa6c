// GELU and softmax, each within about two units in the last place of its largest results.
#if defined(__x86_64__)
#include "backends/onednn/avx512/vectors.hpp"

#include <numbers>

namespace triroute::onednn::avx512 {
namespace {

// Minimax polynomials, highest power first.
/// 2^x for |x| up to 1/2.
constexpr float kPowerOfTwo[] = {0.00132647269F, 0.00967151266F, 0.0555073374F, 0.240222421F, 0.693146978F, 1};
/// log2 of the normal distribution's tail beyond x, for x up to `kFarthest`, where the tail is 1e-9.
constexpr float kLogOfTail[] = {-8.46021259e-07F, 1.49126927e-05F, -6.92975158e-05F,
                                -0.000413189504F, 0.00740483746F,  -0.0527103158F,
                                -0.459147937F,    -1.15111062F,    -1};
constexpr float kFarthest = 6;

template <int kTerms>
TRIROUTE_AVX512_INLINE __m512 polynomial(const float (&coefficients)[kTerms], __m512 x) {
  __m512 sum = _mm512_set1_ps(coefficients[0]);
  TRIROUTE_UNROLLED for (int term = 1; term < kTerms; ++term) {
    sum = _mm512_fmadd_ps(sum, x, _mm512_set1_ps(coefficients[term]));
  }
  return sum;
}

/// 0 in the other lanes.
TRIROUTE_AVX512_INLINE __m512 power_of_two(__m512 x, __mmask16 lanes) {
  const __m512 whole = _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
  return _mm512_maskz_scalef_ps(lanes, polynomial(kPowerOfTwo, x - whole), whole);
}

TRIROUTE_AVX512_INLINE __m512 gelu_of(__m512 x) {
  const __m512 distance = _mm512_min_ps(_mm512_abs_ps(x), _mm512_set1_ps(kFarthest));
  const __mmask16 near = _mm512_cmplt_ps_mask(distance, _mm512_set1_ps(kFarthest));
  return _mm512_fnmadd_ps(distance, power_of_two(polynomial(kLogOfTail, distance), near), _mm512_max_ps(__m512{}, x));
}

TRIROUTE_AVX512 void gelu_row(const float* from, std::int64_t count, float* to) {
  // Several at once, since each is one long chain.
  constexpr int kTogether = 4;
  std::int64_t i = 0;
  for (; i + kTogether * kFloats <= count; i += kTogether * kFloats) {
    __m512 results[kTogether];
    TRIROUTE_UNROLLED for (int k = 0; k < kTogether; ++k) results[k] = gelu_of(_mm512_loadu_ps(from + i + k * kFloats));
    TRIROUTE_UNROLLED for (int k = 0; k < kTogether; ++k) _mm512_storeu_ps(to + i + k * kFloats, results[k]);
  }
  for (; i < count; i += kFloats)
    _mm512_mask_storeu_ps(to + i, first_lanes(count - i), gelu_of(load_floats<false>(from, i, first_lanes(count - i))));
}

TRIROUTE_AVX512_INLINE __m512 score_at(const Scores& scores, std::int64_t i, __mmask16 lanes) {
  const __m512 addend = scores.addend != nullptr ? load_floats<false>(scores.addend, i, lanes) : __m512{};
  return _mm512_fmadd_ps(load_floats<false>(scores.values, i, lanes), _mm512_set1_ps(scores.factor), addend);
}

/// Each pass is over all the rows, so that one row's work hides the wait for another's total.
TRIROUTE_AVX512 void softmax_rows(std::span<const Scores> rows, std::int64_t length) {
  constexpr float kLeastNormal = -126;
  float totals[kSoftmaxRows] = {};
  for (std::size_t row = 0; row < rows.size(); ++row) {
    __m512 largest = _mm512_set1_ps(-INFINITY);
    for (std::int64_t i = 0; i < length; i += kFloats) {
      const __mmask16 lanes = first_lanes(length - i);
      largest = _mm512_mask_max_ps(largest, lanes, score_at(rows[row], i, lanes), largest);
    }
    totals[row] = _mm512_reduce_max_ps(largest);
  }
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const Scores scores = rows[row];
    const __m512 largest = _mm512_set1_ps(totals[row]);
    __m512 sum = {};
    for (std::int64_t i = 0; i < length; i += kFloats) {
      const __mmask16 lanes = first_lanes(length - i);
      const __m512 exponent = (score_at(scores, i, lanes) - largest) * std::numbers::log2e_v<float>;
      const __m512 power =
          power_of_two(exponent, _mm512_mask_cmp_ps_mask(lanes, exponent, _mm512_set1_ps(kLeastNormal), _CMP_NLT_UQ));
      sum += power;
      _mm512_mask_storeu_ps(scores.results + i, lanes, power);
    }
    totals[row] = 1 / _mm512_reduce_add_ps(sum);
  }
  for (std::size_t row = 0; row < rows.size(); ++row) {
    float* results = rows[row].results;
    const __m512 share = _mm512_set1_ps(totals[row]);
    for (std::int64_t i = 0; i < length; i += kFloats) {
      const __mmask16 lanes = first_lanes(length - i);
      _mm512_mask_storeu_ps(results + i, lanes, load_floats<false>(results, i, lanes) * share);
    }
  }
}

}  // namespace

void gelu(const float* from, std::int64_t count, float* to) { gelu_row(from, count, to); }

void softmax(std::span<const Scores> rows, std::int64_t length) { softmax_rows(rows, length); }

}  // namespace triroute::onednn::avx512
#endif
