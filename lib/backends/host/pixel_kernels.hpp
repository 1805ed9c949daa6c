// The loops over one row that pixel work comes down to, built once for each instruction set. All builds give the same
// bytes. Lengths count samples unless they are called `width`.
#pragma once

#include <cstddef>
#include <cstdint>

namespace triroute {

/// A kernel works in whole vectors, so it may read, and spoil, this many bytes after a row of 8-bit samples.
inline constexpr std::size_t kRowSlack = 256;

/// The rows that `resample_across` takes at once; a multiple of every build's vector lanes.
inline constexpr int kStripRows = 16;

using Row = const std::uint8_t*;

/// Part of a `ResampleStage` along x.
struct AcrossFilter {
  int channels;
  int taps;
  int width;   ///< of the result
  int origin;  ///< the input column at which the rows begin
  const std::int32_t* first;
  const std::int32_t* weights;
  void* columns;                ///< scratch of `column_capacity` times 64 bytes, aligned to 64
  std::size_t column_capacity;  ///< at least taps * channels + 64
};

struct RowKernels {
  const char* name;

  void (*look_up)(Row in, std::uint8_t* out, std::size_t length, const std::uint8_t* table);
  void (*threshold)(Row in, std::uint8_t* out, std::size_t length, std::uint8_t level);
  void (*copy_alpha)(Row in, std::uint8_t* out, int width);
  void (*gray)(Row in, std::uint8_t* out, int width, int channels);
  void (*premultiply)(Row in, std::uint8_t* out, int width);
  void (*unpremultiply)(Row in, std::uint8_t* out, int width);
  /// Writes exactly `width` floats to each plane.
  void (*normalize_planes)(Row in, float* const* planes, int width, int channels, const float* gain, const float* bias);
  /// Writes exactly `width` pixels.
  void (*normalize_pixels)(Row in, float* out, int width, int channels, const float* gain, const float* bias);

  void (*mirror)(Row in, std::uint8_t* out, int width, int channels);
  void (*swap_red_and_blue)(Row in, std::uint8_t* out, int width, int channels);
  /// 16 x 16 bytes, exactly.
  void (*transpose_tile)(Row in, std::ptrdiff_t in_stride, std::uint8_t* out, std::ptrdiff_t out_stride);

  /// For a filter of one tap.
  void (*pick_across)(Row in, std::uint8_t* out, const AcrossFilter& filter);
  /// The mean of each two pixels, for `width` results.
  void (*halve_across)(Row in, std::uint8_t* out, int width, int channels);
  void (*halve_down)(Row upper, Row lower, std::uint8_t* out, std::size_t length);
  /// From `kStripRows` rows to as many, `out_stride` apart.
  void (*resample_across)(const Row* in, std::uint8_t* out, std::size_t out_stride, const AcrossFilter& filter);
  void (*resample_down)(const Row* in, std::uint8_t* out, std::size_t length, const std::int32_t* weights, int taps);

  void (*to_floats)(Row in, float* out, std::size_t length);
  /// Each `in` is where one weight's samples begin, as floats.
  void (*convolve)(const Row* in, std::uint8_t* out, std::size_t length, const float* weights, int taps);
  /// The same on 8-bit samples, for whole weights whose sums fit 16 bits.
  void (*convolve_whole)(const Row* in, std::uint8_t* out, std::size_t length, const std::int16_t* weights, int taps);
  /// Gives 16 bits for each sample, in an order that only `blur_down` knows.
  void (*blur_across)(Row in, std::uint8_t* sums, std::size_t length, int channels, const std::uint16_t* weights,
                      int radius);
  void (*blur_down)(const Row* sums, std::uint8_t* out, std::size_t length, const std::uint16_t* weights, int radius);
  /// The three rows begin one pixel to the left of the result.
  void (*sobel)(const Row* in, std::uint8_t* out, std::size_t length, int channels);
  /// `sobel`, then `threshold` at a level below 255, with no square root.
  void (*sobel_threshold)(const Row* in, std::uint8_t* out, std::size_t length, int channels, std::uint8_t level);
};

/// Only the first exists on processors other than x86-64.
extern const RowKernels kBaselineKernels, kV3Kernels, kV4Kernels, kVbmiKernels;

}  // namespace triroute
