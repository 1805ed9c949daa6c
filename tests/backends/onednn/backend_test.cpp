#include <random>
#include <thread>

#include "core/text.hpp"
#include "harness.hpp"
#include "support/catch.hpp"
#include "support/folders.hpp"

namespace triroute::testing {
namespace {

using Catch::Matchers::Equals;

Work tiles(std::int64_t items) { return work_for(source_dir() / "fixtures/data/tiles.onnx", items); }

}  // namespace

TEST_CASE("published models give their published answers") {
  const char* named = std::getenv("TRIROUTE_DATA");
  const auto data = named != nullptr ? std::filesystem::path(named) : source_dir() / "../shared/data";
  if (!exists(data)) {
    WARN("skipped: " << data << " is absent");
    return;
  }
  const auto answers = [&](const std::string& model, const std::string& set) {
    const auto folder = data / "models" / model;
    const Item item = run(work_for(folder / "model.onnx"), {read_tensors(folder / set, "input")}).items[0];
    REQUIRE_THAT(item.error, Equals(""));
    return std::pair(item.tensors[0], read_tensors(folder / set, "output")[0]);
  };
  for (const char* set : {"test_data_set_0", "test_data_set_1", "test_data_set_2"}) {
    const auto [found, expected] = answers("mnist-8", set);
    CHECK_THAT(difference(found, expected), Equals(""));
  }
  // Exact integer arithmetic does not give the published scores, in ONNX Runtime either, but it gives their class.
  const auto best = [](const Tensor& scores) {
    const auto numbers = scores.elements<float>();
    return std::max_element(numbers.begin(), numbers.end()) - numbers.begin();
  };
  const auto [found, expected] = answers("shufflenet-v2-12-int8", "test_data_set_0");
  CHECK(best(found) == best(expected));
}

TEST_CASE("a model that fixes its batch at 1 is batched, with the results of one item at a time") {
  const Work work = tiles(1000);
  const auto batch = static_cast<unsigned>(onednn().supports(work, Precision::f32, 2).batch);
  REQUIRE(batch > 4);
  for (const unsigned count : {1U, batch - 1, batch, 2 * batch + 2}) {
    const Items items = noisy_items({3, 32, 32}, count);
    const ChunkResult result = run(work, items);
    check_same(result, run(work, items, {.one_at_a_time = true}));
    CHECK(result.items[0].tensors[0].shape == Shape{10});
    CHECK(result.one_off_time > 0);
  }
}

TEST_CASE("a model is batched only where it keeps samples apart") {
  const auto batch_for = [](std::int64_t axis) {
    const Work work = model_of({{"Softmax", "s", {"x"}, {"y"}, {{"axis", axis}}}}, {}, {DType::f32, {1, 4}});
    const Items items = noisy_items({1, 4}, 64);
    check_same(run(work, items), run(work, items, {.one_at_a_time = true}));
    return onednn().supports(work, Precision::f32, 1).batch;
  };
  CHECK(batch_for(0) == 1);
  CHECK(batch_for(1) > 1);
}

TEST_CASE("an item that does not fit, or whose data is at fault, fails alone") {
  Items items = noisy_items({1, 3, 32, 32}, 3);
  items[0] = {noise({3, 16, 32}, 0)};
  items[1] = {Tensor::allocate(DType::u8, {3, 32, 32})};
  const ChunkResult result = run(tiles(3), items);
  CHECK_THAT(result.items[0].error, mentions("\"image\": expected f32 (1, 3, 32, 32), found f32 (3, 16, 32)"));
  CHECK_THAT(result.items[1].error, mentions("found u8 (3, 32, 32)"));
  CHECK(result.items[2].ok());

  const Work lookup =
      model_of({{"Gather", "g", {"table", "x"}, {"y"}}}, {{"table", noise({63, 2}, 1)}}, {DType::i64, {1}});
  Items indices;
  for (std::int64_t index = 0; index < 64; ++index) indices.push_back({nn::tensor_of(DType::i64, {1}, Shape{index})});
  const ChunkResult looked_up = run(lookup, indices);
  CHECK(std::count_if(looked_up.items.begin(), looked_up.items.end(), std::mem_fn(&Item::ok)) == 63);
  CHECK_THAT(looked_up.items[63].error, mentions("index 63"));

  CHECK_THAT(run(tiles(1), {items[2]}, {.memory_limit = 1000}).items[0].error, mentions("--memory"));
}

TEST_CASE("every unsupported node is listed at once") {
  const Work work = model_of({{"Frobnicate", "first", {"x"}, {"a"}},
                              {"Relu", "second", {"a"}, {"b"}, {{"slope", 1.0F}}},
                              {"Det", "third", {"b"}, {"y"}}},
                             {}, {DType::f32, {2, 2}});
  const std::string obstacles = join(onednn().supports(work, Precision::f32, 1).obstacles);
  for (const char* part : {"Frobnicate", "first", "slope", "second", "Det", "third"})
    CHECK_THAT(obstacles, mentions(part));
  CHECK_THROWS_AS(demand_of(std::get<InferWork>(work.action), *work.typical_input), Refusal);
}

TEST_CASE("lanes share a program, from any thread") {
  const Work work = tiles(1000);
  const Items items = noisy_items({3, 32, 32}, 21);
  Chunk chunk;
  for (const auto& tensors : items) chunk.items.push_back({tensors});
  const Prepared prepared = onednn().prepare(work, {.threads = GENERATE(1, 2)});
  const std::array lanes{prepared.program->open_lane(0), prepared.program->open_lane(1)};
  std::array<ChunkResult, 2> results;
  for (int round = 0; round < 2; ++round) {
    const std::jthread first([&] { results[0] = lanes[0]->run(chunk); });
    const std::jthread second([&] { results[1] = lanes[1]->run(chunk); });
  }
  for (const ChunkResult& result : results) check_same(result, run(work, items, {.one_at_a_time = true}));
}

TEST_CASE("products are narrowed only when that is asked for") {
  const Tensor ones = nn::tensor_of(DType::f32, {2049, 1}, std::vector(2049, 1.0F));
  const Work dot = model_of({{"MatMul", "m", {"x", "w"}, {"y"}}}, {{"w", ones}}, {DType::f32, {1, 2049}});
  CHECK(run(dot, {{{DType::f32, {1, 2049}, ones.bytes}}}).items[0].tensors[0].elements<float>()[0] == 2049);

  const Items items = noisy_items({3, 32, 32}, 9);
  const ChunkResult exact = run(tiles(1000), items);
  for (const Precision precision : {Precision::bf16, Precision::f16}) {
    if (!onednn().supports(tiles(1000), precision, 1).ok()) continue;
    const ChunkResult narrow = run(tiles(1000), items, {.precision = precision});
    check_same(narrow, exact, 0.05);
    CHECK(narrow.items[0].tensors[0].bytes.view() != exact.items[0].tensors[0].bytes.view());
  }
}

TEST_CASE("threads go inside an item only when items are few and large") {
  Work work = model_of({{"MatMul", "m", {"x", "x"}, {"y"}}}, {}, {DType::f32, {1024, 1024}});
  CHECK(onednn().supports(work, Precision::f32, 4).cores_per_lane == 1);
  work.items = 2;
  CHECK(onednn().supports(work, Precision::f32, 4).cores_per_lane == 2);
  CHECK(onednn().supports(tiles(1), Precision::f32, 4).cores_per_lane == 1);
}

TEST_CASE("the support list names real implementations") {
  const auto implementation = [](const Work* work, std::string_view operation) {
    for (const SupportEntry& entry : onednn().support_list(work)) {
      if (entry.operation == operation && entry.data_type == "f32") return entry.implementation;
    }
    return std::string();
  };
  const Work work = tiles(1);
  CHECK_THAT(implementation(nullptr, "convolution"), mentions(":"));
  CHECK_THAT(implementation(&work, "Conv"), mentions(":"));
  CHECK_THAT(implementation(&work, "Relu"), mentions(implementation(&work, "Conv")));
}

TEST_CASE("the roofline has a peak for each precision that runs") {
  const Roofline roofline = onednn().measure(1).value();
  for (const Precision precision : onednn().describe().precisions) CHECK(roofline.peak.at(precision) > 0);
  CHECK(roofline.bandwidth > 0);
  CHECK(roofline.launch > 0);
}

}  // namespace triroute::testing
