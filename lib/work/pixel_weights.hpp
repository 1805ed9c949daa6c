// Filter coefficients, in the fixed-point forms that make results equal to Pillow's (resize) and OpenCV's (blur).
#pragma once

#include "work/pixel_stages.hpp"

namespace triroute {

/// Scales the stretch of `length` pixels from `start`, within an axis of `input_size`, to `result_size` pixels.
ResampleStage resample_weights(Axis axis, ResizeFilter filter, int input_size, double start, double length,
                               int result_size);

BlurStage blur_weights(const BlurOp& blur);

}  // namespace triroute
