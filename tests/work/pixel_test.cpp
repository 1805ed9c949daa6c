#include <cmath>
#include <numeric>

#include "io/image.hpp"
#include "io/npy.hpp"
#include "pixel_math.h"
#include "support/catch.hpp"
#include "support/images.hpp"
#include "work/pixel_stages.hpp"
#include "work/pixel_weights.hpp"

namespace triroute::testing {
namespace {

Shape result_shape(std::vector<PixelOp> ops, const Shape& input, int channels = 3) {
  return demand_of({.ops = std::move(ops), .channels = channels}, {DType::u8, input}).results.at(0).shape;
}

}  // namespace

TEST_CASE("a resize keeps the proportions where a side is left out") {
  CHECK(result_shape({ResizeOp{.short_side = 256}}, {1080, 1920, 3}) == Shape{256, 455, 3});
  CHECK(result_shape({ResizeOp{.short_side = 256}}, {451, 300, 3}) == Shape{385, 256, 3});
  CHECK(result_shape({ResizeOp{.width = 10}}, {1, 1000, 3}) == Shape{1, 10, 3});
  CHECK(result_shape({ResizeOp{.width = 64, .height = 64, .pad = true}}, {10, 20, 3}) == Shape{64, 64, 3});
  CHECK_THROWS_WITH(result_shape({ResizeOp{.short_side = 20'000}}, {10, 20, 3}), mentions("500 megapixels"));
}

TEST_CASE("one channel has no axis of its own in an image, but has one in a tensor") {
  CHECK(result_shape({GrayOp{}}, {4, 5, 3}) == Shape{4, 5});
  CHECK(result_shape({}, {4, 5, 1}, 1) == Shape{4, 5});
  CHECK(result_shape({}, {4, 5}) == Shape{4, 5, 3});
  CHECK(result_shape({GrayOp{}, TensorOp{}}, {4, 5, 3}) == Shape{1, 4, 5});
  CHECK(result_shape({GrayOp{}, TensorOp{.planar = false}}, {4, 5, 3}) == Shape{4, 5, 1});
}

TEST_CASE("a run of tone ops becomes one table, rounded half to even at each op") {
  const LoweredChain chain =
      lower_chain({.ops = {LinearOp{.gain = 0.5}, LinearOp{.gain = 4, .offset = -4}}}, {{1, 1, 3}});
  REQUIRE(chain.stages.size() == 1);
  const auto& table = std::get<LookupStage>(chain.stages[0].action).table;
  CHECK(std::vector<int>{table[1], table[3], table[5], table[7], table[255]} == std::vector{0, 4, 4, 12, 255});
}

TEST_CASE("what a crop discards is not asked for") {
  const PixelWork work{.ops = {SobelOp{}, CropOp{10, 10, 50, 0}}};
  const LoweredChain chain = lower_chain(work, {{100, 100, 3}});
  const Window window = chain.windows_for(Window::whole(chain.size)).front();
  CHECK(std::vector{window.x.begin, window.x.end, window.y.begin, window.y.end} == std::vector{49, 61, 0, 11});
  CHECK(demand_of(work, {DType::u8, {100, 100, 3}}).memory_bytes == 3 * (12 * 11 + 10 * 10));
}

TEST_CASE("blur weights sum to one at any width") {
  for (int tenths = 1; tenths <= 1660; tenths += 7) {
    const auto weights = blur_weights({.sigma = tenths / 10.0}).weights;
    REQUIRE(weights.size() % 2 == 1);
    REQUIRE(std::accumulate(weights.begin(), weights.end(), 0) == 1 << kBlurBits);
  }
}

TEST_CASE("a fast decode is smaller, and gives a result of the same shape and geometry") {
  const ImageSize size{GENERATE(257, 333, 511), GENERATE(129, 203), 3};
  const Bytes file = encode_jpeg(noise_image(size), 50);
  const auto lower = [&](bool fast) {
    const PixelWork work{.ops = {ResizeOp{.short_side = 25}}, .fast_decode = fast};
    const Item item = decode_pixel_input(work, file, SIZE_MAX);
    CHECK((item.tensors[0].shape[1] <= size.width / 4 + 1) == fast);
    const LoweredChain chain = lower_chain(work, pixel_input_of(work, item));
    CHECK(demand_of(work, peek_pixel_input(work, file)).results[0] == chain.result);
    return std::pair(chain.result, chain.geometry_after(item.geometry));
  };
  const auto [full_type, full_geometry] = lower(false);
  const auto [fast_type, fast_geometry] = lower(true);
  CHECK(fast_type == full_type);
  CHECK(fast_geometry.source_width == size.width);
  CHECK(fast_geometry.xx == Approx(full_geometry.xx));
  CHECK(fast_geometry.yy == Approx(full_geometry.yy));
}

TEST_CASE("an array is held to the memory limit") {
  const Bytes file(npy_header({DType::u8, {100, 100}}) + std::string(10'000, 'x'));
  CHECK(decode_pixel_input({}, file, 40'000).tensors[0].shape == Shape{100, 100, 3});
  CHECK_THROWS_WITH(decode_pixel_input({}, file, 39'999), mentions("raise --memory"));
}

TEST_CASE("the shared arithmetic is exact over its whole range") {
  int wrong = 0;
  for (int i = 0; i < 65536; ++i) {
    const auto [alpha, level] = std::div(i, 256);
    wrong += pixel_magnitude(i) != std::min(std::lround(std::sqrt(i)), 255L);
    wrong += pixel_premultiply(level, alpha) != std::lround(level * alpha / 255.0);
    wrong += alpha > 0 && pixel_unpremultiply(level, alpha) != std::min(255 * level / alpha, 255);
    wrong += pixel_round(i / 128.0F - 100) != std::clamp(std::nearbyint(i / 128.0F - 100), 0.0F, 255.0F);
  }
  CHECK(wrong == 0);
}

}  // namespace triroute::testing
