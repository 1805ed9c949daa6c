#pragma once

#include <cstddef>
#include <cstdint>

namespace triroute {

inline constexpr std::int64_t kMostPixels = 500'000'000;
inline constexpr int kLongestSide = 1 << 24;

struct ImageSize {
  int width = 0;
  int height = 0;
  int channels = 0;

  /// Throws Error for an image that is empty or past the limits above.
  static ImageSize checked(std::int64_t width, std::int64_t height, int channels);

  std::size_t pixels() const { return static_cast<std::size_t>(width) * height; }
  std::size_t row_bytes() const { return static_cast<std::size_t>(width) * channels; }
  std::size_t bytes() const { return pixels() * channels; }
  ImageSize with_channels(int count) const { return {width, height, count}; }
  /// Each side divided by `factor`, rounding up.
  ImageSize reduced(int factor) const { return {(width - 1) / factor + 1, (height - 1) / factor + 1, channels}; }
  bool operator==(const ImageSize&) const = default;
};

/// The columns or rows from `begin` up to `end`.
struct Interval {
  int begin = 0;
  int end = 0;

  int size() const { return end - begin; }
  bool empty() const { return end <= begin; }
  /// The same columns or rows, counted from the other end of `extent`.
  Interval mirrored(int extent) const { return {extent - end, extent - begin}; }
};

struct Window {
  Interval x;
  Interval y;

  static Window whole(ImageSize size) { return {{0, size.width}, {0, size.height}}; }
  bool empty() const { return x.empty() || y.empty(); }
  std::size_t pixels() const { return static_cast<std::size_t>(x.size()) * y.size(); }
};

/// Throws Error where work on an image of `size` needs more bytes than `limit`.
void require_memory(ImageSize size, std::size_t needed, std::size_t limit);

}  // namespace triroute
