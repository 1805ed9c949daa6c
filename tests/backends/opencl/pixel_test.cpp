// The pixel kernels against the host, on every OpenCL device, from one thread. Those tagged [kernels] are small enough
// for Oclgrind.
#include <algorithm>

#include "backends/host/chain_maker.hpp"
#include "backends/host/pixel_program.hpp"
#include "backends/opencl/pixel/pass_plan.hpp"
#include "backends/opencl/pixel/pixel_program.hpp"
#include "backends/opencl/query.hpp"
#include "manifest/work_reader.hpp"
#include "support/catch.hpp"
#include "support/images.hpp"

namespace triroute::opencl {
namespace {

const std::vector<Unit>& all_units() {
  // Never destroyed: drivers shut down before a program's statics do.
  static const auto* const units = [] {
    const std::vector<cl::Device> handles = survey_drivers().handles;
    return new std::vector<Unit>(handles.begin(), handles.end());
  }();
  REQUIRE_FALSE(units->empty());
  return *units;
}

PixelWork chain(const std::string& color, const std::string& ops) {
  return std::get<PixelWork>(
      read_work(fmt::format(R"({{"kind": "pixel", "color": "{}", "ops": [{}]}})", color, ops)).action);
}

Chunk noise(const std::vector<std::pair<int, int>>& sizes, int channels) {
  Chunk chunk;
  for (const auto& [width, height] : sizes) {
    chunk.indices.push_back(chunk.items.size());
    chunk.items.push_back({.tensors = {testing::noise_image({width, height, channels}, chunk.items.size() + 1)}});
  }
  return chunk;
}

/// Returns the last device's result.
ChunkResult run_beside_host(const PixelWork& work, const Chunk& chunk, const ProgramOptions& options = {}) {
  const ChunkResult expected = triroute::make_pixel_program(work, {})->open_lane(0)->run(chunk);
  ChunkResult result;
  for (const Unit& unit : all_units()) {
    result = make_pixel_program({&unit, 1}, work, options)->open_lane(0)->run(chunk);
    for (std::size_t i = 0; i < chunk.items.size(); ++i) {
      INFO(unit.name() << ", item " << i);
      REQUIRE(result.items.at(i).error == expected.items[i].error);
      if (!result.items[i].ok()) continue;
      REQUIRE(result.items[i].tensors.at(0).type() == expected.items[i].tensors.at(0).type());
      REQUIRE(testing::same_bytes(result.items[i].tensors[0], expected.items[i].tensors[0]));
    }
  }
  return result;
}

void check_random_chains(unsigned first_seed, unsigned count, int most_ops) {
  for (unsigned seed = first_seed; seed < first_seed + count; ++seed) {
    INFO("seed " << seed);
    testing::ChainMaker maker(seed);
    const auto [width, height, channels] = maker.image_size();
    PixelWork work = maker.work_for({width, height, channels}, most_ops);
    // Each chain for the other kernel would be compiled afresh.
    if (std::ranges::all_of(work.ops, is_per_pixel)) work.ops.insert(work.ops.begin(), RotateOp{0});
    run_beside_host(work, noise({{width, height}, {width + 67, height + 33}, {width, height}}, channels));
  }
}

TEST_CASE("every form of the per-pixel kernel gives the host's bytes", "[pixel][kernels]") {
  const std::string color = GENERATE("gray", "rgb", "rgba");
  const std::string ops =
      GENERATE(R"({"op": "linear", "gain": 1.3, "offset": -20})",
               R"({"op": "gamma", "value": 2.2}, {"op": "gray"}, {"op": "gamma", "value": 0.6}, {"op": "tensor"})",
               R"({"op": "tensor", "order": "bgr", "mean": 0.45, "std": 0.23})",
               R"({"op": "threshold", "level": 99}, {"op": "tensor", "layout": "hwc", "mean": 0.1, "std": 3})");
  INFO(color << ": " << ops);
  const PixelWork work = chain(color, ops);
  // Sizes that leave each remainder by four, and one that takes several work groups.
  const Chunk chunk = noise({{3, 3}, {1, 1}, {3, 3}, {5, 2}, {3, 5}, {36, 40}, {3, 3}}, work.channels);
  CHECK(run_beside_host(work, chunk).divergent == 4);
}

// Each takes two launches at most. A third would read the buffer that was uploaded, and Oclgrind tracks only as much of
// that as the upload wrote.
TEST_CASE("every step of the tiled kernel gives the host's bytes", "[pixel][kernels]") {
  const std::string color = GENERATE("gray", "rgb", "rgba");
  const std::string ops = GENERATE(
      R"({"op": "gamma", "value": 2}, {"op": "blur", "size": 3}, {"op": "sobel"}, {"op": "gray"}, {"op": "linear", "gain": 2},
         {"op": "flip", "axis": "horizontal"})",
      R"({"op": "resize", "width": 9, "height": 8, "fit": "pad"}, {"op": "rotate", "degrees": 90}, {"op": "tensor", "order": "bgr"})",
      R"({"op": "resize", "width": 66, "height": 2, "filter": "bicubic"}, {"op": "convolve", "kernel": [[0.5, -1], [1, 0.25]]},
         {"op": "tensor", "layout": "hwc"})",
      R"({"op": "rotate", "degrees": 270}, {"op": "convolve", "kernel": [[0.7]]}, {"op": "crop", "width": 1, "height": 1})");
  INFO(color << ": " << ops);
  const PixelWork work = chain(color, ops);
  CHECK(run_beside_host(work, noise({{67, 2}, {1, 3}, {67, 2}}, work.channels)).divergent == 1);
}

TEST_CASE("random chains on odd sizes give the host's bytes", "[pixel]") {
  check_random_chains(0, 100, 5);
  check_random_chains(1000, 40, 16);
}

TEST_CASE("many more random chains give the host's bytes", "[.][long]") { check_random_chains(2000, 1500, 9); }

TEST_CASE("filters too wide for one tile, and other extremes, give the host's bytes", "[pixel]") {
  const int channels = GENERATE(1, 3, 4);
  const ResizeOp letterbox{.width = 90, .height = 90, .pad = true, .fill = {9, 8, 7, 6}};
  const std::vector<std::vector<PixelOp>> chains{
      {CropOp{20, 9}, BlurOp{.sigma = 166}},
      {BlurOp{.sigma = 12}, SobelOp{}},
      {CropOp{7, 5}, ConvolveOp{127, 127, std::vector<float>(127 * 127, 1.0F / 16000)}},
      {ResizeOp{.width = 2, .height = 3, .filter = ResizeFilter::lanczos}},
      {ResizeOp{.width = 1, .height = 9000}, ResizeOp{.width = 3, .height = 1, .filter = ResizeFilter::box}},
      {SobelOp{}, letterbox, CropOp{5, 5, 0, 0}, GammaOp{0.5}},
      {letterbox, GrayOp{}, ResizeOp{.width = 100, .height = 90, .pad = true, .fill = {1, 2, 3, 4}}},
      {ResizeOp{.width = 531, .height = 99, .pad = true}, ResizeOp{.width = 600, .height = 99, .pad = true}},
      std::vector<PixelOp>(30, BlurOp{.size = 3}),
      {CropOp{600, 600}},
  };
  for (std::size_t i = 0; i < chains.size(); ++i) {
    INFO("chain " << i << " on " << channels << " channels");
    run_beside_host({.ops = chains[i], .channels = channels}, noise({{531, 70}}, channels));
  }
}

TEST_CASE("the usual chains take one launch, and only what a crop keeps is uploaded") {
  const ImageSize frame{1920, 1080, 3};
  const auto plan = [&](std::vector<PixelOp> ops) {
    return plan_passes(lower_chain({std::move(ops)}, {frame}), frame);
  };
  CHECK(plan({LinearOp{2}, GrayOp{}, BlurOp{.size = 5}, SobelOp{}, ThresholdOp{}}).launches.size() == 1);
  CHECK(plan({ResizeOp{.width = 640, .height = 640, .pad = true}, TensorOp{}}).launches.size() == 1);
  CHECK(plan({FlipOp{}, BlurOp{.sigma = 2}, RotateOp{1}}).launches.size() == 1);
  const PassPlan classifier = plan({ResizeOp{.short_side = 256}, CropOp{224, 224}, TensorOp{}});
  CHECK(classifier.launches.size() == 1);
  CHECK(classifier.input.pixels() < frame.pixels() / 2);
}

TEST_CASE("a chunk beyond the memory limit goes in several batches, and an image beyond it fails alone",
          "[pixel][kernels]") {
  const PixelWork work = chain(
      "rgb", GENERATE(R"({"op": "linear", "gain": 1.3, "offset": -20})", R"({"op": "flip", "axis": "vertical"})"));
  const ProgramOptions options{.memory_limit = 1500};
  const ChunkResult result =
      run_beside_host(work, noise({{10, 10}, {10, 10}, {11, 9}, {10, 10}, {10, 10}}, 3), options);
  CHECK(std::ranges::count(result.spans, Phase::compute, &Span::phase) == 3);

  const ChunkResult partial =
      make_pixel_program(all_units(), work, options)->open_lane(0)->run(noise({{30, 30}, {2, 2}}, 3));
  CHECK_THAT(partial.items.at(0).error, mentions("30 x 30"));
  CHECK(partial.items.at(1).ok());
}

}  // namespace
}  // namespace triroute::opencl
