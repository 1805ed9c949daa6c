// Any run of crops, flips, turns and paddings, as one rule for where a pixel of the result comes from.
#pragma once

#include <algorithm>

#include "io/image_size.hpp"
#include "pixel_pass.h"

namespace triroute::opencl {

inline Box box_of(const Window& window) { return {window.x.begin, window.y.begin, window.x.size(), window.y.size()}; }

/// The result's (i, j) is the source's (x + x_sign * i, y + y_sign * j); where it `transposes`, i and j swap first.
struct Placement {
  int x = 0;
  int y = 0;
  int x_sign = 1;
  int y_sign = 1;
  bool transposes = false;

  /// This one, followed by `next`.
  Placement then(Placement next) const {
    if (transposes) {
      std::swap(next.x, next.y);
      std::swap(next.x_sign, next.y_sign);
    }
    return {x + x_sign * next.x, y + y_sign * next.y, x_sign * next.x_sign, y_sign * next.y_sign,
            transposes != next.transposes};
  }

  Window source_of(const Window& result) const {
    const auto along = [](Interval interval, int start, int sign) {
      return sign > 0 ? Interval{start + interval.begin, start + interval.end} : interval.mirrored(start + 1);
    };
    return {along(transposes ? result.y : result.x, x, x_sign), along(transposes ? result.x : result.y, y, y_sign)};
  }

  /// By the result's coordinates, into a buffer that holds `held` of the source. Only where it does not transpose.
  Addressing reading(const Window& held) const {
    const unsigned pitch = held.x.size();
    return {x - held.x.begin + (y - held.y.begin) * pitch, static_cast<unsigned>(x_sign), y_sign * pitch};
  }

  /// By the source's coordinates, into a buffer that holds `held` of the result.
  Addressing writing(const Window& held) const {
    const unsigned pitch = held.x.size();
    const unsigned x_step = x_sign * (transposes ? pitch : 1);
    const unsigned y_step = y_sign * (transposes ? 1 : pitch);
    return {-(x * x_step + y * y_step + held.x.begin + held.y.begin * pitch), x_step, y_step};
  }
};

}  // namespace triroute::opencl
