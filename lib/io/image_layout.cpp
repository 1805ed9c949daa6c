#include "io/image_layout.hpp"

#include <algorithm>
#include <cstring>

#include "core/vector_clones.hpp"

namespace triroute {
namespace {

template <int kFrom, int kTo>
void convert(const std::uint8_t* __restrict from, std::uint8_t* __restrict to, std::size_t pixels) {
  for (std::size_t i = 0; i < pixels; ++i, from += kFrom, to += kTo) {
    if constexpr (kFrom >= 3 && kTo == 1) {
      to[0] = (from[0] * 19595 + from[1] * 38470 + from[2] * 7471 + 32768) >> 16;
    } else {
      for (int channel = 0; channel < std::min(kTo, 3); ++channel) to[channel] = from[kFrom >= 3 ? channel : 0];
      if constexpr (kTo == 4) to[3] = kFrom == 2 ? from[1] : 255;
    }
  }
}

template <int kFrom>
void convert_from(const std::uint8_t* from, std::uint8_t* to, int to_channels, std::size_t pixels) {
  if (to_channels == kFrom) {
    std::memcpy(to, from, pixels * kFrom);
  } else if (to_channels == 1) {
    convert<kFrom, 1>(from, to, pixels);
  } else if (to_channels == 3) {
    convert<kFrom, 3>(from, to, pixels);
  } else {
    convert<kFrom, 4>(from, to, pixels);
  }
}

template <int kChannels>
void gather(const std::uint8_t* from, std::ptrdiff_t x_step, std::ptrdiff_t y_step, std::uint8_t* to,
            std::ptrdiff_t to_stride, ImageSize size) {
  const auto copy = [=](int x, int y, std::size_t bytes) {
    std::memcpy(to + y * to_stride + x * kChannels, from + x * x_step + y * y_step, bytes);
  };
  // Tiles keep both sides in cache when one of them is walked down its columns.
  constexpr int kTile = 32;
  for (int top = 0; top < size.height; top += kTile) {
    const int bottom = std::min(top + kTile, size.height);
    for (int left = 1; left < size.width - 1; left += kTile) {
      const int right = std::min(left + kTile, size.width - 1);
      for (int y = top; y < bottom; ++y) {
#pragma GCC unroll 8
        for (int x = left; x < right; ++x) copy(x, y, kChannels == 3 ? 4 : kChannels);
      }
    }
    // Four bytes move faster than three, but only away from the edges is there always a fourth.
    for (int y = top; y < bottom; ++y) {
      copy(0, y, kChannels);
      copy(size.width - 1, y, kChannels);
    }
  }
}

}  // namespace

TRIROUTE_VECTOR_CLONES void convert_channels(const std::uint8_t* from, int from_channels, std::uint8_t* to,
                                             int to_channels, std::size_t pixels) {
  if (from_channels == 1) convert_from<1>(from, to, to_channels, pixels);
  if (from_channels == 2) convert_from<2>(from, to, to_channels, pixels);
  if (from_channels == 3) convert_from<3>(from, to, to_channels, pixels);
  if (from_channels == 4) convert_from<4>(from, to, to_channels, pixels);
}

void gather_pixels(const std::uint8_t* from, std::ptrdiff_t x_step, std::ptrdiff_t y_step, std::uint8_t* to,
                   std::ptrdiff_t to_stride, ImageSize size) {
  if (size.channels == 1) gather<1>(from, x_step, y_step, to, to_stride, size);
  if (size.channels == 3) gather<3>(from, x_step, y_step, to, to_stride, size);
  if (size.channels == 4) gather<4>(from, x_step, y_step, to, to_stride, size);
}

}  // namespace triroute
