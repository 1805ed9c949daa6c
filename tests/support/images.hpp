#pragma once

#include <algorithm>
#include <random>

#include "core/tensor.hpp"
#include "io/image_size.hpp"

namespace triroute::testing {

/// u8 (height, width, channels) of noise.
inline Tensor noise_image(ImageSize size, unsigned seed = 1) {
  Tensor image = Tensor::allocate(DType::u8, {size.height, size.width, size.channels});
  std::minstd_rand random(seed);
  for (std::uint8_t& sample : image.elements<std::uint8_t>()) sample = random() >> 12;
  return image;
}

inline bool same_bytes(const Tensor& a, const Tensor& b) { return a.bytes.view() == b.bytes.view(); }

}  // namespace triroute::testing
