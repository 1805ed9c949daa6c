// Inner loops for AVX-512. A convolution is a product of patches, a row for each pixel of the result, with panels of
// weights, a column for each channel.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "backends/onednn/activation.hpp"
#include "backends/onednn/filters.hpp"
#include "core/range.hpp"

namespace triroute::onednn::avx512 {

inline constexpr std::int64_t kFloats = 16;  ///< in a vector
inline constexpr std::int64_t kWidestPanel = 3 * kFloats;
inline constexpr std::int64_t kTallestTile = 8;

/// How many rows are multiplied at once: 7 where that wastes less, as it does for most classifiers.
constexpr std::int64_t tile_height(std::int64_t rows) {
  return divide_up(rows, 7) * 7 < divide_up(rows, kTallestTile) * kTallestTile ? 7 : kTallestTile;
}

/// Where a panel's results go, and what is done to them first.
struct Destination {
  std::byte* results;
  std::int64_t stride;  ///< in elements, from one row to the next
  std::int64_t columns;
  const float* bias = nullptr;
  const std::byte* addend = nullptr;  ///< like the results, and perhaps the same memory
  Activation activation;
  bool narrow = false;  ///< both are bf16, which only products in fixed point allow
};

// In f32.

/// Element `k` of row `r` is `data[origins[r] + taps[k]]`.
struct Patches {
  const float* data;
  std::span<const std::int64_t> origins, taps;
};

/// Writes a row of `width` floats, whole vectors, for each position and then channel.
void pack_panel(const Filters& filters, std::int64_t width, float* panel);

/// The panel is as wide as the columns need. Meanwhile, as much memory is fetched from `upcoming`.
void multiply(const Patches& patches, const float* panel, const void* upcoming, const Destination& to);

// In 16-bit fixed point, with a scale for each row and each column. See fixed_point.cpp.

inline constexpr std::int64_t kFixedPanel = 2 * kFloats;
/// Numbers in a vector; a row is padded to whole ones.
inline constexpr std::int64_t kFixedChunk = 2 * kFloats;
inline constexpr std::int64_t kDeepestFixed = 1 << 14;

constexpr std::int64_t fixed_depth(std::int64_t depth) { return divide_up(depth, kFixedChunk) * kFixedChunk; }
/// Of a panel, or a tile, with so many columns, or rows.
constexpr std::int64_t fixed_bytes(std::int64_t lines, std::int64_t depth) {
  return lines * (2 * fixed_depth(depth) + 8);
}

/// How much the outputs depend on each element of a patch. Data is multiplied by this and weights are divided, so that
/// the bits go to what matters, however the channels were scaled.
void weigh_taps(const Filters& filters, float* importance);

/// `floats` is a panel `kFixedPanel` wide, with room for `fixed_depth` rows. It is spoilt.
void round_panel(float* floats, std::int64_t depth, const float* importance, std::byte* panel);

/// Row `r` is the elements in `runs`, counted from `origins[r]`.
struct PatchRuns {
  const std::byte* data;
  bool narrow;  ///< bf16, and otherwise f32
  std::span<const std::int64_t> origins;
  std::span<const Range> runs;
  std::int64_t depth;
};

/// Floats in a row before it is rounded, with room to overrun.
constexpr std::int64_t patch_room(std::int64_t depth) { return fixed_depth(depth) + kFixedChunk + kFloats; }
/// Bytes that `to_fixed_point` needs for up to so many rows.
constexpr std::int64_t fixed_scratch(std::int64_t rows, std::int64_t depth) {
  return divide_up(rows, 7) * fixed_bytes(kTallestTile, depth) + kTallestTile * patch_room(depth) * 4;
}

/// Writes tiles of `tile_height` rows, each with room for the tallest. `importance` has `patch_room` floats.
void to_fixed_point(const PatchRuns& patches, const float* importance, std::byte* tiles);

/// Meanwhile, the panel that follows is fetched.
void multiply_fixed(const std::byte* tiles, std::int64_t rows, std::int64_t depth, const std::byte* panel,
                    const Destination& to);

// Maps that oneDNN is slow at.

void gelu(const float* from, std::int64_t count, float* to);

/// One row, whose softmax is taken of `values * factor + addend`.
struct Scores {
  const float* values;
  float factor;
  const float* addend;  ///< may be absent
  float* results;       ///< may be the values
};
inline constexpr std::int64_t kSoftmaxRows = 8;

/// Of at most `kSoftmaxRows`.
void softmax(std::span<const Scores> rows, std::int64_t length);

}  // namespace triroute::onednn::avx512
