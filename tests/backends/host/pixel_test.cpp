#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "backends/host/pixel_pass.hpp"
#include "backends/host/pixel_program.hpp"
#include "chain_maker.hpp"
#include "pixel_reference.hpp"
#include "support/catch.hpp"
#include "support/images.hpp"

namespace triroute::testing {
namespace {

/// A read-only copy with an unreadable page on each side, touching the one after it or the one before.
Tensor fenced(const Tensor& image, bool at_end) {
  const std::size_t page = sysconf(_SC_PAGESIZE);
  const std::size_t inner = (image.bytes.size() + page - 1) / page * page;
  const std::size_t whole = inner + 2 * page;
  auto* start = static_cast<std::byte*>(mmap(nullptr, whole, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  const Bytes mapping({start, [whole](std::byte* data) { munmap(data, whole); }}, whole);
  const Bytes bytes = mapping.slice(page + (at_end ? inner - image.bytes.size() : 0), image.bytes.size());
  mprotect(start + page, inner, PROT_READ | PROT_WRITE);
  std::memcpy(bytes.data(), image.bytes.data(), bytes.size());
  mprotect(start + page, inner, PROT_READ);
  return {image.dtype, image.shape, bytes};
}

Tensor run_chain(const PixelWork& work, const Tensor& image, const PassOptions& options = {}) {
  const Item item = adopt_pixel_input(work, {.tensors = {image}});
  return run_pass(lower_chain(work, pixel_input_of(work, item)), item.tensors[0], options);
}

void check_against_reference(const PixelWork& work, const Tensor& image) {
  const LoweredChain chain = lower_chain(work, pixel_input_of(work, {.tensors = {image}}));
  const Tensor expected = run_stage_by_stage(chain, image);
  for (const RowKernels* kernels : usable_kernels()) {
    INFO(kernels->name);
    REQUIRE(same_bytes(run_pass(chain, image, {.kernels = kernels}), expected));
  }
}

std::vector<Item> run_lane(const PixelWork& work, const std::vector<Item>& items, const ProgramOptions& options = {}) {
  return make_pixel_program(work, options)->open_lane(0)->run({.items = items}).items;
}

Item item_of(ImageSize size) {
  return adopt_pixel_input({.channels = size.channels}, {.tensors = {noise_image(size)}});
}

}  // namespace

TEST_CASE("every build of the fused pass gives the bytes of the stages' definitions") {
  for (unsigned seed = 0; seed < 600; ++seed) {
    INFO("seed " << seed);
    ChainMaker maker(seed);
    const ImageSize size = maker.image_size();
    check_against_reference(maker.work_for(size), fenced(noise_image(size, seed), seed % 4 > 0));
  }
}

TEST_CASE("a fused chain equals its ops run one at a time") {
  for (unsigned seed = 1000; seed < 2000; ++seed) {
    INFO("seed " << seed);
    ChainMaker maker(seed);
    const ImageSize size = maker.image_size();
    const PixelWork work = maker.work_for(size);
    Tensor stepwise = noise_image(size, seed);
    const Tensor fused = run_chain(work, stepwise);
    for (const PixelOp& op : work.ops) {
      const int channels = stepwise.shape.size() == 2 ? 1 : stepwise.shape[2];
      stepwise = run_chain({.ops = {op}, .channels = channels}, stepwise);
    }
    REQUIRE(fused.type() == stepwise.type());
    REQUIRE(same_bytes(fused, stepwise));
  }
}

TEST_CASE("bands give the bytes of the whole") {
  for (unsigned seed = 2000; seed < 2150; ++seed) {
    INFO("seed " << seed);
    ChainMaker maker(seed);
    const ImageSize size = maker.image_size();
    const PixelWork work = maker.work_for(size);
    const Tensor image = noise_image(size, seed);
    REQUIRE(same_bytes(run_chain(work, image, {.bands = 3}), run_chain(work, image)));
  }
}

TEST_CASE("shortcuts and long filters give the bytes of the stages' definitions") {
  const int channels = GENERATE(1, 3, 4);
  const Tensor image = fenced(noise_image({531, 70, channels}), true);
  const std::vector<std::vector<PixelOp>> chains{
      {LinearOp{.gain = 0.2}, SobelOp{}, ThresholdOp{60}},
      {SobelOp{}, ThresholdOp{254}},
      {ResizeOp{.width = 2, .height = 3, .filter = ResizeFilter::lanczos}},
      {ResizeOp{.width = 200, .height = 33, .filter = ResizeFilter::bicubic}},
      {CropOp{530, 70}, ResizeOp{.width = 265, .height = 35, .filter = ResizeFilter::box}, CropOp{200, 30}},
      {CropOp{9, 7}, BlurOp{.sigma = 6}},
      {RotateOp{3}},
      {ConvolveOp{3, 3, {0, -1, 0, -1, 5, -1, 0, -1, 0}}},
      // Whole weights whose sums just fit 16 bits, and some that do not.
      {ThresholdOp{128}, ConvolveOp{2, 1, {127, 1}}},
      {ThresholdOp{128}, ConvolveOp{1, 2, {-127, -1}}},
      {ThresholdOp{128}, ConvolveOp{2, 1, {128, 1}}},
  };
  for (const auto& ops : chains) check_against_reference({.ops = ops, .channels = channels}, image);
}

TEST_CASE("a long chain of filters that is read bottom up makes no row twice") {
  // Were rows made again at each level, this would not finish.
  PixelWork work{.ops = std::vector<PixelOp>(100, BlurOp{.size = 5}), .channels = 1};
  const Tensor image = noise_image({8, 300, 1});
  const Tensor blurred = run_chain(work, image);
  work.ops.emplace_back(RotateOp{2});
  CHECK(same_bytes(run_chain(work, image), run_chain({.ops = {RotateOp{2}}, .channels = 1}, blurred)));
}

TEST_CASE("a bad item carries its own error and spoils no other") {
  const PixelWork work{.ops = {CropOp{8, 8}, ResizeOp{.width = 4}}};
  const Item floats{.tensors = {Tensor::allocate(DType::f32, {8, 8, 3})}};
  const auto results = run_lane(work, {item_of({9, 9, 3}), item_of({7, 9, 3}), floats, item_of({9, 9, 3})});
  CHECK_THAT(results[1].error, mentions("does not fit an image of 7 x 9"));
  CHECK_THAT(results[2].error, mentions("u8"));
  REQUIRE((results[0].ok() && results[3].ok()));
  CHECK(results[0].tensors[0].shape == Shape{4, 4, 3});
  CHECK(same_bytes(results[0].tensors[0], results[3].tensors[0]));
}

TEST_CASE("an item that cannot fit the memory limit fails") {
  const ProgramOptions options{.threads = 2, .memory_limit = 1 << 20};
  const ResizeOp enlarge{.width = 2000, .height = 2000};
  const auto error_of = [&](std::vector<PixelOp> ops) {
    return run_lane({.ops = std::move(ops)}, {item_of({10, 10, 3})}, options)[0].error;
  };
  CHECK_THAT(error_of({enlarge}), mentions("raise --memory"));
  // A turn keeps the whole of its input; a crop needs only what it keeps.
  CHECK_THAT(error_of({enlarge, RotateOp{1}, ResizeOp{.width = 5}}), mentions("raise --memory"));
  CHECK(error_of({enlarge, RotateOp{1}, CropOp{50, 50}}).empty());
}

TEST_CASE("a lane is right for more sizes than it remembers") {
  const PixelWork work{.ops = {ResizeOp{.short_side = 6}}};
  std::vector<Item> items(80);
  for (int i = 0; i < 80; ++i) items[i] = item_of({5 + i * i % 37, 9, 3});
  const auto results = run_lane(work, items);
  for (int i = 0; i < 80; ++i) CHECK(same_bytes(results[i].tensors.at(0), run_chain(work, items[i].tensors[0])));
}

TEST_CASE("the geometry follows a point through two jobs") {
  Item marked = item_of({40, 30, 1});
  std::ranges::fill(marked.tensors[0].elements<std::uint8_t>(), 0);
  marked.tensors[0].elements<std::uint8_t>()[11 * 40 + 25] = 255;
  const PixelWork first{.ops = {CropOp{30, 20, 4, 3}, RotateOp{GENERATE(1, 2, 3)}}, .channels = 1};
  const PixelWork second{.ops = {FlipOp{}, ResizeOp{.width = 90, .height = 90, .pad = true}}, .channels = 1};
  const Item result = run_lane(second, {adopt_pixel_input(second, run_lane(first, {marked})[0])})[0];

  const auto levels = result.tensors.at(0).elements<std::uint8_t>();
  const auto [y, x] = std::div(static_cast<int>(std::ranges::max_element(levels) - levels.begin()), 90);
  const Geometry& geometry = result.geometry;
  CHECK((geometry.source_width == 40 && geometry.source_height == 30));
  CHECK(geometry.xx * 25.5 + geometry.xy * 11.5 + geometry.offset_x == Approx(x + 0.5));
  CHECK(geometry.yx * 25.5 + geometry.yy * 11.5 + geometry.offset_y == Approx(y + 0.5));
}

}  // namespace triroute::testing
