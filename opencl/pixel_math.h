// The arithmetic of the pixel ops, valid as C++ and as OpenCL C, so that every device gives the same bytes.
// Tables and coefficients come from the host (work/pixel_stages.hpp). C++ must be compiled with -ffp-contract=off.
#ifndef TRIROUTE_PIXEL_MATH_H
#define TRIROUTE_PIXEL_MATH_H

// PIXEL_LANES marks a function that C++ may also call on vectors, lane by lane.
#ifdef __OPENCL_VERSION__
#pragma OPENCL FP_CONTRACT OFF
#define PIXEL_CONSTANT __constant
#define PIXEL_FUNCTION static inline
#define PIXEL_LANES(Type) static inline
#define PIXEL_SQRT sqrt
typedef int Ints;
typedef float Floats;
#else
#define PIXEL_CONSTANT constexpr
#define PIXEL_FUNCTION [[maybe_unused]] static inline
// NOLINTBEGIN(bugprone-macro-parentheses)
#define PIXEL_LANES(Type)  \
  template <typename Type> \
  static inline
// NOLINTEND(bugprone-macro-parentheses)
#define PIXEL_SQRT __builtin_sqrtf
#endif

/// Resampling weights sum to about 1 << kResampleBits, and blur weights to exactly 1 << kBlurBits.
PIXEL_CONSTANT int kResampleBits = 22;
PIXEL_CONSTANT int kBlurBits = 8;

/// BT.601, in the 15 bits that OpenCV uses.
PIXEL_CONSTANT int kLumaRed = 9798;
PIXEL_CONSTANT int kLumaGreen = 19235;
PIXEL_CONSTANT int kLumaBlue = 3735;

PIXEL_LANES(Ints) Ints pixel_luma_level(Ints sum) { return (sum + (1 << 14)) >> 15; }

PIXEL_FUNCTION int pixel_gray(int red, int green, int blue) {
  return pixel_luma_level(red * kLumaRed + green * kLumaGreen + blue * kLumaBlue);
}

/// One element of a `tensor`: two roundings, never a fused multiply-add.
PIXEL_FUNCTION float pixel_normalize(int level, float gain, float bias) { return (float)level * gain + bias; }

/// The nearest level, half to even, still as a float. Adding 2^23 pushes the fraction out.
PIXEL_LANES(Floats) Floats pixel_round(Floats value) {
  value = value > 0.0f ? value : 0.0f;
  value = value < 255.0f ? value : 255.0f;
  return (value + 8388608.0f) - 8388608.0f;
}

/// The level for a sum of levels times resampling weights.
PIXEL_LANES(Ints) Ints pixel_resampled(Ints sum) {
  Ints level = (sum + (1 << (kResampleBits - 1))) >> kResampleBits;
  level = level > 0 ? level : 0;
  return level < 255 ? level : 255;
}

/// A blur's pass across gives 16-bit sums. Its pass down sums their high and low bytes apart, which keeps every
/// step within 16 bits; this joins the two into a level.
PIXEL_LANES(Ints) Ints pixel_blurred(Ints high, Ints low) {
  return (high + (low >> kBlurBits) + (1 << (kBlurBits - 1))) >> kBlurBits;
}

/// The level for a gradient's squared length, which is at most 65535. No such root lies within 1e-4 of a half, so a
/// device's inexact sqrt rounds to the same level.
PIXEL_FUNCTION int pixel_magnitude(int squared) {
  const int level = (int)(PIXEL_SQRT((float)squared) + 0.5f);  // NOLINT(bugprone-incorrect-roundings): never negative
  return level < 255 ? level : 255;
}

PIXEL_FUNCTION int pixel_premultiply(int level, int alpha) {
  const int product = level * alpha + 128;
  return (product + (product >> 8)) >> 8;
}

PIXEL_FUNCTION int pixel_unpremultiply(int level, int alpha) {
  if (alpha == 0) alpha = 255;
  // The floor of 255 * level / alpha. The half keeps an inexact division away from whole numbers.
  const int restored = (int)(((float)(255 * level) + 0.5f) / (float)alpha);
  return restored < 255 ? restored : 255;
}

/// The position within 0 .. size - 1 that stands for `position` under a reflect-101 border: 2 1 | 0 1 2 3 | 2 1.
PIXEL_FUNCTION int pixel_reflect(int position, int size) {
  if (position >= 0 && position < size) return position;
  if (size == 1) return 0;
  const int period = 2 * size - 2;
  const int phase = (position < 0 ? -position : position) % period;
  return phase < size ? phase : period - phase;
}

#endif
