#include "io/image_size.hpp"

#include "core/error.hpp"
#include "core/text.hpp"

namespace triroute {

ImageSize ImageSize::checked(std::int64_t width, std::int64_t height, int channels) {
  if (width < 1 || height < 1) throw Error("an image of {} x {} has no pixels", width, height);
  if (width > kMostPixels / height) {
    throw Error("an image of {} x {} is over the limit of {} megapixels; cut it into tiles", width, height,
                kMostPixels / 1'000'000);
  }
  if (width > kLongestSide || height > kLongestSide) {
    throw Error("an image of {} x {} is over the limit of {} pixels a side; cut it into tiles", width, height,
                with_commas(kLongestSide));
  }
  return {static_cast<int>(width), static_cast<int>(height), channels};
}

void require_memory(ImageSize size, std::size_t needed, std::size_t limit) {
  if (needed <= limit) return;
  constexpr double kMiB = 1 << 20;
  throw Error("an image of {} x {} needs {:.1f} MiB, over the memory limit of {:.1f} MiB; raise --memory", size.width,
              size.height, needed / kMiB, limit / kMiB);
}

}  // namespace triroute
