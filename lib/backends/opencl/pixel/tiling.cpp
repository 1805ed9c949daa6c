#include "backends/opencl/pixel/tiling.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/range.hpp"

namespace triroute::opencl {
namespace {

/// Every device has 32 KiB, of which some drivers keep a little.
constexpr std::int64_t kLocalWords = 30 * 1024 / 4;
constexpr int kWidest = 64;
constexpr int kTallest = 256;
constexpr int kGroupSize = 256;

/// Costs, in reads of local memory.
constexpr int kGlobalAccess = 4;
constexpr int kPerCell = 4;
constexpr int kPerTile = 16;
/// Global memory is fetched in pieces of about this many pixels, however few are wanted.
constexpr int kShortestRow = 16;

/// The most inputs that `count` neighbouring results of a resampling read.
int inputs_for(std::span<const int> first, int taps, int count) {
  const std::size_t apart = std::min<std::size_t>(count, first.size()) - 1;
  int widest = 0;
  for (std::size_t i = apart; i < first.size(); ++i) widest = std::max(widest, first[i] - first[i - apart]);
  return widest + taps;
}

/// The most columns (`across`) or rows that each step makes, as `box_for` in the kernel finds them.
std::array<std::int64_t, kMostSteps> extents(std::span<const Step> steps, std::span<const int> plan, bool across,
                                             int tile) {
  std::array<std::int64_t, kMostSteps> made{};
  for (std::size_t i = 0; i < steps.size(); ++i) made[i] = tile + 2 * (across ? steps[i].reach_x : steps[i].reach_y);
  if (steps.size() > 1 && steps[1].kind == (across ? kResampleAcross : kResampleDown)) {
    const Step& next = steps[1];
    made[0] =
        inputs_for(plan.subspan(next.first, across ? next.width : next.height), next.taps_x * next.taps_y, made[1]);
  }
  return made;
}

/// The cost is that of one tile.
Tiling lay_out(std::span<const Step> steps, int channels, std::span<const std::int64_t> widths,
               std::span<const std::int64_t> heights) {
  const auto rounds = [](std::int64_t width, std::int64_t height, bool global) {
    return static_cast<double>(
        divide_up((global ? std::max<std::int64_t>(width, kShortestRow) : width) * height, kGroupSize));
  };
  std::array<std::int64_t, 2> words{};
  const std::size_t last = steps.size() - 1;
  double cost = kPerTile + rounds(widths[last], heights[last], true) * (kGlobalAccess + kPerCell);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const int planes = steps[i].kind == kBlurAcross && channels > 1 ? 2 : 1;
    words[i % 2] = std::max(words[i % 2], (widths[i] | 1) * heights[i] * planes);
    const double taps = steps[i].taps_x * steps[i].taps_y;
    cost += rounds(widths[i], heights[i], i == 0) * (taps * (i == 0 ? kGlobalAccess : 1) + kPerCell);
  }
  const std::int64_t total = words[0] + words[1];
  if (total > kLocalWords) return {};
  // The more local memory a work group takes, the fewer share a compute unit and hide each other's waits.
  return {.second_tile = static_cast<int>(words[0]),
          .words = static_cast<int>(total),
          .cost = cost * (1 + 0.5 * total / kLocalWords)};
}

}  // namespace

Tiling choose_tiling(std::span<const Step> steps, std::span<const int> plan, int channels, int width, int height) {
  Tiling best;
  for (int rows = 1; rows <= kTallest && rows < 2 * height; rows *= 2) {
    const auto heights = extents(steps, plan, false, std::min(rows, height));
    for (int columns = 1; columns <= kWidest && columns < 2 * width; columns *= 2) {
      Tiling tiling = lay_out(steps, channels, extents(steps, plan, true, std::min(columns, width)), heights);
      tiling.width = columns;
      tiling.height = rows;
      tiling.count = divide_up(width, columns) * divide_up(height, rows);
      tiling.cost *= tiling.count;
      if (tiling.cost <= best.cost) best = tiling;
    }
  }
  return best;
}

}  // namespace triroute::opencl
