// Calls the first OpenCL device from this process and one thread, which Oclgrind needs to see uninitialised reads.
#include <algorithm>
#include <random>

#include "backends/host/pixel_program.hpp"
#include "backends/opencl/pixel/pixel_program.hpp"
#include "backends/opencl/query.hpp"
#include "backends/opencl/roofline.hpp"
#include "manifest/work_reader.hpp"
#include "support/catch.hpp"

namespace triroute::opencl {
namespace {

Unit first_unit() { return Unit(survey_drivers().handles.at(0)); }

PixelWork chain(const std::string& color, const std::string& ops) {
  return std::get<PixelWork>(
      read_work(fmt::format(R"({{"kind": "pixel", "color": "{}", "ops": [{}]}})", color, ops)).action);
}

Chunk random_images(const std::vector<std::pair<int, int>>& sizes, int channels) {
  std::mt19937 random(sizes.size());
  Chunk chunk;
  for (const auto& [height, width] : sizes) {
    const Tensor image = Tensor::allocate(DType::u8, {height, width, channels});
    std::ranges::generate(image.elements<std::uint8_t>(), std::ref(random));
    chunk.indices.push_back(chunk.items.size());
    chunk.items.push_back({.tensors = {image}});
  }
  return chunk;
}

ChunkResult run_beside_host(const PixelWork& work, const Chunk& chunk, const ProgramOptions& options = {}) {
  const std::array units{first_unit()};
  ChunkResult result = make_pixel_program(units, work, options)->open_lane(0)->run(chunk);
  const ChunkResult expected = triroute::make_pixel_program(work, {})->open_lane(0)->run(chunk);
  for (std::size_t i = 0; i < chunk.items.size(); ++i) {
    INFO("item " << i << ": " << result.items.at(i).error);
    const Tensor& tensor = result.items[i].tensors.at(0);
    CHECK(tensor.type() == expected.items[i].tensors.at(0).type());
    CHECK((tensor.bytes.view() == expected.items[i].tensors[0].bytes.view()));
  }
  return result;
}

TEST_CASE("every form of the per-pixel kernel gives the host's bytes", "[kernels]") {
  const std::string color = GENERATE("gray", "rgb", "rgba");
  const std::string ops =
      GENERATE(R"({"op": "linear", "gain": 1.3, "offset": -20})",
               R"({"op": "gamma", "value": 2.2}, {"op": "gray"}, {"op": "gamma", "value": 0.6}, {"op": "tensor"})",
               R"({"op": "tensor", "order": "bgr", "mean": 0.45, "std": 0.23})",
               R"({"op": "threshold", "level": 99}, {"op": "tensor", "layout": "hwc", "mean": 0.1, "std": 3})");
  INFO(color << ": " << ops);
  const PixelWork work = chain(color, ops);
  // Sizes that leave each remainder by four, and one that takes several work groups.
  const Chunk chunk = random_images({{3, 3}, {1, 1}, {3, 3}, {2, 5}, {5, 3}, {40, 36}, {3, 3}}, work.channels);
  CHECK(run_beside_host(work, chunk).divergent == 4);
}

TEST_CASE("a chunk beyond the memory limit goes in several trips, and an image beyond it fails alone", "[kernels]") {
  const PixelWork work = chain("rgb", R"({"op": "linear", "gain": 1.3, "offset": -20})");
  const ProgramOptions options{.memory_limit = 1500};
  const ChunkResult result =
      run_beside_host(work, random_images({{10, 10}, {10, 10}, {9, 11}, {10, 10}, {10, 10}}, 3), options);
  CHECK(std::ranges::count(result.spans, Phase::compute, &Span::phase) == 3);

  const std::array units{first_unit()};
  const ChunkResult partial =
      make_pixel_program(units, work, options)->open_lane(0)->run(random_images({{30, 30}, {2, 2}}, 3));
  CHECK_THAT(partial.items.at(0).error, mentions("30 x 30"));
  CHECK(partial.items.at(1).ok());
}

TEST_CASE("the roofline has a peak for each precision", "[kernels]") {
  const std::vector<Precision> precisions = survey_drivers().units.at(0).precisions;
  const Roofline roofline = measure_roofline(first_unit(), precisions);
  for (const Precision precision : precisions) CHECK(roofline.peak.at(precision) > 0);
  CHECK(roofline.bandwidth > 0);
  CHECK(roofline.launch > 0);
}

TEST_CASE("errors name the call and the status") {
  const Unit unit = first_unit();
  CHECK_THROWS_WITH(on_device("gpu0", [&] { return cl::Buffer(unit.context(), CL_MEM_READ_WRITE, 0); }),
                    "OpenCL on gpu0: clCreateBuffer failed with CL_INVALID_BUFFER_SIZE");
  CHECK_THROWS_WITH(unit.build("kernel void broken() { undeclared(); }", ""),
                    mentions("clBuildProgram failed with CL_BUILD_PROGRAM_FAILURE") && mentions("undeclared"));
}

// Run only under Oclgrind, to show that its findings would be noticed.
TEST_CASE("a kernel that reads out of bounds", "[.faulty]") {
  const Unit unit = first_unit();
  cl::Kernel kernel(unit.build("kernel void stray(global int* data) { data[0] = data[1]; }", ""), "stray");
  const cl::Buffer one_int(unit.context(), CL_MEM_READ_WRITE, sizeof(cl_int));
  kernel.setArg(0, one_int);
  const cl::CommandQueue queue = unit.new_queue();
  queue.enqueueNDRangeKernel(kernel, cl::NullRange, 1);
  CHECK(queue.finish() == CL_SUCCESS);
}

}  // namespace
}  // namespace triroute::opencl
