// Compiled once for each instruction set; see pixel_vectors.hpp for what that forbids.
#include "backends/host/pixel_kernels.hpp"

#include "backends/host/pixel_kernels_filter.hpp"
#include "backends/host/pixel_kernels_map.hpp"

#ifndef KERNELS_SYMBOL
#define KERNELS_SYMBOL kBaselineKernels
#define KERNELS_NAME "baseline"
#endif

namespace triroute {

constinit const RowKernels KERNELS_SYMBOL{
    .name = KERNELS_NAME,
    .look_up = look_up,
    .threshold = threshold,
    .copy_alpha = copy_alpha,
    .gray = gray,
    .premultiply = weigh_by_alpha<pixel_premultiply>,
    .unpremultiply = weigh_by_alpha<pixel_unpremultiply>,
    .normalize_planes = normalize_planes,
    .normalize_pixels = normalize_pixels,
    .mirror = mirror,
    .swap_red_and_blue = swap_red_and_blue,
    .transpose_tile = transpose_tile,
    .pick_across = pick_across,
    .halve_across = halve_across,
    .halve_down = halve_down,
    .resample_across = resample_across,
    .resample_down = resample_down,
    .to_floats = to_floats,
    .convolve = convolve,
    .convolve_whole = convolve_whole,
    .blur_across = blur_across,
    .blur_down = blur_down,
    .sobel = sobel,
    .sobel_threshold = sobel_threshold,
};

}  // namespace triroute
