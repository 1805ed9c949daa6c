// What every back end promises, whatever it runs on. A new kind of work joins `samples`.
// TRIROUTE_BINARY and TRIROUTE_ROOT in the environment let it run away from the build, as in scripts/gpu-check.
#include <algorithm>
#include <cmath>
#include <future>
#include <random>

#include "backends/registry.hpp"
#include "core/clock.hpp"
#include "io/file.hpp"
#include "io/surroundings.hpp"
#include "manifest/kernel_reader.hpp"
#include "manifest/work_reader.hpp"
#include "support/catch.hpp"
#include "support/folders.hpp"
#include "work/kernel.hpp"

namespace triroute {
namespace {

constexpr int kCores = 2;

/// The first that supports some work gives the reference for it.
const std::vector<std::unique_ptr<Backend>>& all_backends() {
  static const auto backends = [] {
    const Device cpu{.id = "cpu", .name = "this processor", .slots = kCores};
    std::vector<std::unique_ptr<Backend>> all = host_backends(cpu);
    const std::string binary = environment_value("TRIROUTE_BINARY", TRIROUTE_BINARY);
    std::ranges::move(driver_backends({binary, cpu, kCores, true}).backends, std::back_inserter(all));
    return all;
  }();
  return backends;
}

using Operands = std::vector<TensorType>;

struct Sample {
  Work work;
  std::vector<Operands> inputs;    ///< that items take in turn
  double tolerance = 0;            ///< 0: the bytes are the same
  std::optional<Work> equivalent;  ///< gives the reference, for work that only OpenCL runs
};

Sample pixel_sample(const std::string& color, std::int64_t channels, const std::string& ops) {
  Sample sample{read_work(fmt::format(R"({{"kind": "pixel", "color": "{}", "ops": [{}]}})", color, ops))};
  for (const auto& [height, width] : {std::pair{16, 16}, {7, 9}, {16, 16}, {1, 1}, {33, 130}}) {
    sample.inputs.push_back({{DType::u8, {height, width, channels}}});
  }
  return sample;
}

Sample infer_sample() {
  const std::string path = environment_value("TRIROUTE_ROOT", testing::source_dir()) + "/fixtures/data/tiles.onnx";
  Sample sample{
      read_work(fmt::format(R"({{"kind": "infer", "model": "{}"}})", path)), {{{DType::f32, {3, 32, 32}}}}, 1e-4};
  auto& infer = std::get<InferWork>(sample.work.action);
  infer.model = load_model(path, read_file(path));
  infer.outputs = output_names(*infer.model);
  return sample;
}

Sample matmul_sample() {
  const auto sized = [](std::int64_t rows, std::int64_t depth, std::int64_t columns) {
    return Operands{{DType::f32, {rows, depth}}, {DType::f32, {depth, columns}}};
  };
  Sample sample{read_work(R"({"kind": "matmul"})"), {sized(9, 33, 5), sized(9, 33, 5), sized(2, 3, 7)}, 1e-4};
  sample.work.typical_input = sample.inputs.front();
  return sample;
}

Sample kernel_sample() {
  Sample sample = matmul_sample();
  sample.equivalent = std::exchange(sample.work, read_work(R"({
    "kind": "kernel", "source": "product.cl", "operands": {"a": "", "b": ""},
    "buffers": {"c": {"shape": ["a.shape[0]", "b.shape[1]"], "dtype": "f32"}}, "result": "c",
    "steps": [{"kernel": "product", "global": ["b.shape[1]", "a.shape[0]"], "args": ["a", "b", "c", {"i32": "b.shape[0]"}]}]})"));
  KernelRecipe recipe = *recipe_of(sample.work);
  recipe.text = R"(kernel void product(global const float* a, global const float* b, global float* c, int depth) {
    const int x = get_global_id(0), y = get_global_id(1), width = get_global_size(0);
    for (int k = 0; k < depth; ++k) c[y * width + x] += a[y * depth + k] * b[k * width + x];
  })";
  define_opened_kernel(sample.work, std::move(recipe));
  return sample;
}

const std::vector<Sample>& samples() {
  static const auto samples = [] {
    std::vector<Sample> all{
        pixel_sample("rgb", 3, R"({"op": "gamma", "value": 2.2}, {"op": "gray"}, {"op": "threshold", "level": 60})"),
        pixel_sample("rgba", 4, R"({"op": "linear", "gain": 1.5}, {"op": "tensor", "order": "bgr", "std": 0.23})"),
        pixel_sample("rgb", 3, R"({"op": "resize", "width": 8, "height": 5}, {"op": "sobel"})"),
        infer_sample(),
        matmul_sample(),
        kernel_sample(),
    };
    for (Sample& sample : all) sample.work.typical_input = sample.inputs.front();
    return all;
  }();
  return samples;
}

Chunk random_chunk(const Sample& sample, int items, unsigned seed) {
  std::mt19937 random(seed);
  Chunk chunk;
  for (int index = 0; index < items; ++index) {
    Item item{.geometry = {.source_width = 200 + index, .source_height = 100, .offset_x = 3}};
    for (const TensorType& type : sample.inputs[index % sample.inputs.size()]) {
      const Tensor& tensor = item.tensors.emplace_back(Tensor::allocate(type.dtype, type.shape));
      if (type.dtype == DType::f32) {
        std::ranges::generate(tensor.elements<float>(), [&] { return std::normal_distribution<float>()(random); });
      } else {
        std::ranges::generate(tensor.elements<std::uint8_t>(), std::ref(random));
      }
    }
    chunk.items.push_back(std::move(item));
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
    if (wanted.geometry.source_width == 0) continue;  // it is the input's, which the executor fills in
    CHECK(item.geometry.source_width == wanted.geometry.source_width);
    CHECK(item.geometry.offset_x == wanted.geometry.offset_x);
  }
}

/// A sample made ready on one back end, and on the reference.
struct Trial {
  const Sample& sample;
  const Description& description;
  std::shared_ptr<Program> program;
  std::shared_ptr<Program> reference;

  ChunkResult expected(const Chunk& chunk) const { return reference->open_lane(0)->run(chunk); }
  void check(const ChunkResult& result, const Chunk& chunk) const {
    check_items(result, expected(chunk), sample.tolerance);
  }
};

std::shared_ptr<Program> reference_for(const Work& work) {
  for (const auto& backend : all_backends()) {
    if (backend->supports(work, Precision::f32, kCores).ok())
      return backend->prepare(work, {.one_at_a_time = true}).program;
  }
  throw Error("no back end supports {}", work.definition);
}

/// Prepared once, since drivers take long to compile.
const std::vector<Trial>& trials() {
  const auto& backends = all_backends();  // these two have to outlive the programs
  const auto& all_samples = samples();
  static const auto trials = [&] {
    std::vector<Trial> all;
    for (const Sample& sample : all_samples) {
      const auto reference = reference_for(sample.equivalent ? *sample.equivalent : sample.work);
      for (const auto& backend : backends) {
        const Support support = backend->supports(sample.work, Precision::f32, kCores);
        if (!support.ok() || (support.provisional && !backend->vet(sample.work, Precision::f32).empty())) continue;
        all.push_back({sample, backend->describe(),
                       backend->prepare(sample.work, {.threads = support.cores_per_lane}).program, reference});
      }
    }
    return all;
  }();
  return trials;
}

void for_each_trial(const std::function<void(const Trial&)>& test) {
  for (const Trial& trial : trials()) {
    INFO(trial.description.device.id << "/" << trial.description.runtime << ": " << trial.sample.work.definition);
    test(trial);
  }
}

TEST_CASE("every OpenCL device takes every sample") {
  int devices = 0;
  for (const auto& backend : all_backends()) {
    if (backend->describe().runtime != "opencl") continue;
    ++devices;
    INFO(backend->describe().device.id);
    const auto is_here = [&](const Trial& trial) { return &trial.description == &backend->describe(); };
    CHECK(std::ranges::count_if(trials(), is_here) == std::ssize(samples()));
  }
  CHECK(devices > 0);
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
    auto lane = trial.program->open_lane(0);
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
    const auto lane = trial.program->open_lane(0);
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
    chunk.items[2].tensors.front() = {DType::i16, {3}, Bytes(std::string(6, 0))};
    expected.items[2].error = "any";
    check_items(trial.program->open_lane(0)->run(chunk), expected, trial.sample.tolerance);
  });
}

TEST_CASE("lanes run side by side, each called from one thread after another") {
  for_each_trial([](const Trial& trial) {
    const std::array lanes{trial.program->open_lane(0), trial.program->open_lane(1)};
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
