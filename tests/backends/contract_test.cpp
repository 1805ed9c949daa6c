// What every back end promises, whatever it runs on. A new back end joins `all_backends`, and new work `samples`.
#include <algorithm>
#include <cmath>
#include <future>
#include <random>

#include "backends/host/host_backend.hpp"
#include "backends/onednn/onednn_backend.hpp"
#include "backends/opencl/opencl_worker.hpp"
#include "core/clock.hpp"
#include "io/file.hpp"
#include "manifest/work_reader.hpp"
#include "support/catch.hpp"
#include "support/folders.hpp"

namespace triroute {
namespace {

constexpr int kCores = 2;

/// The first that supports some work gives the reference for it.
const std::vector<std::unique_ptr<Backend>>& all_backends() {
  static const auto backends = [] {
    const Device cpu{.id = "cpu", .name = "this processor", .slots = kCores};
    std::vector<std::unique_ptr<Backend>> all = discover_opencl({TRIROUTE_BINARY, cpu, kCores, true}).backends;
    REQUIRE_FALSE(all.empty());
    all.insert(all.begin(), make_onednn_backend(cpu));
    all.insert(all.begin(), make_host_backend(cpu));
    return all;
  }();
  return backends;
}

struct Sample {
  Work work;
  std::vector<TensorType> inputs;  ///< that items take in turn
  double tolerance = 0;            ///< 0: the bytes are the same
};

Sample pixel_sample(const std::string& color, std::int64_t channels, const std::string& ops) {
  Sample sample{read_work(fmt::format(R"({{"kind": "pixel", "color": "{}", "ops": [{}]}})", color, ops))};
  for (const auto& [height, width] : {std::pair{16, 16}, {7, 9}, {16, 16}, {1, 1}, {33, 130}}) {
    sample.inputs.push_back({DType::u8, {height, width, channels}});
  }
  return sample;
}

Sample infer_sample() {
  const std::string path = testing::source_dir() / "fixtures/data/tiles.onnx";
  Sample sample{
      read_work(fmt::format(R"({{"kind": "infer", "model": "{}"}})", path)), {{DType::f32, {3, 32, 32}}}, 1e-4};
  auto& infer = std::get<InferWork>(sample.work.action);
  infer.model = load_model(path, read_file(path));
  infer.outputs = output_names(*infer.model);
  return sample;
}

std::vector<Sample> samples() {
  std::vector<Sample> all{
      pixel_sample("rgb", 3, R"({"op": "gamma", "value": 2.2}, {"op": "gray"}, {"op": "threshold", "level": 60})"),
      pixel_sample("rgba", 4, R"({"op": "linear", "gain": 1.5}, {"op": "tensor", "order": "bgr", "std": 0.23})"),
      pixel_sample("rgb", 3, R"({"op": "resize", "width": 8, "height": 5}, {"op": "sobel"})"),
      infer_sample(),
  };
  for (Sample& sample : all) sample.work.typical_input = {sample.inputs.front()};
  return all;
}

Chunk random_chunk(const Sample& sample, int items, unsigned seed) {
  std::mt19937 random(seed);
  Chunk chunk;
  for (int index = 0; index < items; ++index) {
    const TensorType& type = sample.inputs[index % sample.inputs.size()];
    const Tensor tensor = Tensor::allocate(type.dtype, type.shape);
    if (type.dtype == DType::f32) {
      std::ranges::generate(tensor.elements<float>(), [&] { return std::normal_distribution<float>()(random); });
    } else {
      std::ranges::generate(tensor.elements<std::uint8_t>(), std::ref(random));
    }
    chunk.items.push_back(
        {.tensors = {tensor}, .geometry = {.source_width = 200 + index, .source_height = 100, .offset_x = 3}});
    chunk.indices.push_back(index);
  }
  return chunk;
}

bool agree(const Tensor& result, const Tensor& reference, double tolerance) {
  if (result.type() != reference.type()) return false;
  if (tolerance == 0) return result.bytes.view() == reference.bytes.view();
  double error = 0;
  double norm = 0;
  for (std::size_t i = 0; i < reference.elements<float>().size(); ++i) {
    error = std::hypot(error, result.elements<float>()[i] - reference.elements<float>()[i]);
    norm = std::hypot(norm, reference.elements<float>()[i]);
  }
  return error <= tolerance * norm;
}

void check_items(const ChunkResult& result, const ChunkResult& reference, double tolerance) {
  REQUIRE(result.items.size() == reference.items.size());
  for (std::size_t i = 0; i < result.items.size(); ++i) {
    const Item& item = result.items[i];
    const Item& wanted = reference.items[i];
    INFO("item " << i << ": " << item.error);
    REQUIRE(item.ok() == wanted.ok());
    if (!item.ok()) continue;
    CHECK(std::ranges::equal(item.tensors, wanted.tensors, [&](auto& a, auto& b) { return agree(a, b, tolerance); }));
    CHECK(item.geometry.source_width == wanted.geometry.source_width);
    CHECK(item.geometry.offset_x == wanted.geometry.offset_x);
  }
}

/// A sample made ready on one back end, and on the reference.
struct Trial {
  const Sample& sample;
  Program& program;
  Program& reference;

  ChunkResult expected(const Chunk& chunk) const { return reference.open_lane(0)->run(chunk); }
  void check(const ChunkResult& result, const Chunk& chunk) const {
    check_items(result, expected(chunk), sample.tolerance);
  }
};

void for_each_trial(const std::function<void(const Trial&)>& test) {
  for (const Sample& sample : samples()) {
    std::unique_ptr<Program> reference;
    for (const auto& backend : all_backends()) {
      INFO(backend->describe().device.id << "/" << backend->describe().runtime << ": " << sample.work.definition);
      const Support support = backend->supports(sample.work, Precision::f32, kCores);
      if (!support.ok()) continue;
      if (!reference) reference = backend->prepare(sample.work, {.one_at_a_time = true}).program;
      test({sample, *backend->prepare(sample.work, {.threads = support.cores_per_lane}).program, *reference});
    }
    REQUIRE(reference);
  }
}

TEST_CASE("a back end names itself, and gives a reason for all that it cannot do") {
  for (const auto& backend : all_backends()) {
    const Description& description = backend->describe();
    INFO(description.runtime);
    CHECK(description.device.id.starts_with(name_of(description.device.device_class)));
    CHECK_FALSE(description.driver.empty());
    for (const SupportEntry& entry : backend->support_list(nullptr)) {
      CHECK_FALSE((entry.implementation + entry.reason).empty());
    }
    for (const Sample& sample : samples()) {
      const Support support = backend->supports(sample.work, Precision::f32, kCores);
      CHECK(std::ranges::count(support.obstacles, "") == 0);
      if (!support.ok()) continue;
      CHECK_FALSE(support.implementation.empty());
      CHECK(support.batch >= 1);
      CHECK((support.cores_per_lane >= 1 && support.cores_per_lane <= kCores));
    }
  }
}

TEST_CASE("results are the reference's, in order, and outlast later chunks and their lane") {
  for_each_trial([](const Trial& trial) {
    auto lane = trial.program.open_lane(0);
    const std::array sizes{3, 1, 37, 2};
    std::vector<ChunkResult> results;
    results.reserve(sizes.size());
    for (const int items : sizes) results.push_back(lane->run(random_chunk(trial.sample, items, items)));
    lane.reset();
    for (std::size_t i = 0; i < sizes.size(); ++i)
      trial.check(results[i], random_chunk(trial.sample, sizes[i], sizes[i]));
  });
}

TEST_CASE("inputs are left as they were, and spans lie within the call") {
  for_each_trial([](const Trial& trial) {
    const Chunk chunk = random_chunk(trial.sample, 6, 1);
    const auto lane = trial.program.open_lane(0);
    const double start = steady_seconds();
    const ChunkResult result = lane->run(chunk);
    const double elapsed = steady_seconds() - start;
    check_items({chunk.items}, {random_chunk(trial.sample, 6, 1).items}, 0);
    for (const Span& span : result.spans) {
      CHECK((span.start >= 0 && span.duration >= 0 && span.start + span.duration <= elapsed));
    }
    CHECK(result.one_off_time <= elapsed);
    CHECK(result.divergent < 6);
  });
}

TEST_CASE("an item that cannot be done spoils no other") {
  for_each_trial([](const Trial& trial) {
    Chunk chunk = random_chunk(trial.sample, 5, 2);
    ChunkResult expected = trial.expected(chunk);
    chunk.items[2].tensors = {{DType::i16, {3}, Bytes(std::string(6, 0))}};
    expected.items[2].error = "any";
    check_items(trial.program.open_lane(0)->run(chunk), expected, trial.sample.tolerance);
  });
}

TEST_CASE("lanes run side by side, each called from one thread after another") {
  for_each_trial([](const Trial& trial) {
    const std::array lanes{trial.program.open_lane(0), trial.program.open_lane(1)};
    for (unsigned round = 0; round < 4; ++round) {
      const std::array chunks{random_chunk(trial.sample, 9, round), random_chunk(trial.sample, 9, round + 100)};
      auto first = std::async(std::launch::async, [&] { return lanes[0]->run(chunks[0]); });
      auto second = std::async(std::launch::async, [&] { return lanes[1]->run(chunks[1]); });
      trial.check(first.get(), chunks[0]);
      trial.check(second.get(), chunks[1]);
    }
  });
}

}  // namespace
}  // namespace triroute
