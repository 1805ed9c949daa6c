// Models on the first OpenCL device, against oneDNN. Those tagged [kernels] are tiny, and between them reach every
// kernel of opencl/model_*.cl with shapes that fill no tile or group.
#include "../onednn/onnx_suite.hpp"
#include "backends/opencl/inventory.hpp"
#include "backends/opencl/model/graph_program.hpp"
#include "backends/opencl/model/graph_work.hpp"
#include "backends/opencl/model/model_ability.hpp"
#include "backends/opencl/query.hpp"
#include "core/text.hpp"

namespace triroute::testing {
namespace {

using opencl::model::Limits;
using Integers = std::vector<std::int64_t>;

struct FirstDevice {
  opencl::Survey survey = opencl::survey_drivers();
  std::array<opencl::Unit, 1> units{opencl::Unit(survey.handles.at(0))};
  Description description = opencl::arrange(std::span(survey.units).first(1)).at(0).description;
  Limits limits = opencl::model::limits_of(description);
};

const FirstDevice& device() {
  static const FirstDevice& kDevice = *new FirstDevice;  // drivers do not survive their own exit handlers
  return kDevice;
}

ChunkResult run_on_device(const Work& work, const Items& items, const ProgramOptions& options = {},
                          const Limits& limits = device().limits) {
  return run(*opencl::make_graph_program(device().units, limits, work, options), items);
}

std::string steps_of(const Work& work, const Limits& limits = device().limits, Precision precision = Precision::f32) {
  std::vector<std::string> names;
  const auto seen = opencl::model::preview_typical(work, precision, limits);
  for (const auto& step : seen.value().plan.steps)
    names.push_back(step.implementation.substr(step.implementation.find(':') + 1));
  return join(names, " ");
}

Work few(Work work) {
  work.items = 8;
  return work;
}

/// Two items, as one batch.
void check_model(std::vector<nn::OnnxNode> nodes, std::map<std::string, Tensor> weights, const Shape& shape,
                 const std::string& steps, const Limits& limits = device().limits) {
  const Work work = few(model_of(std::move(nodes), std::move(weights), {DType::f32, shape}));
  const Items items = noisy_items(shape, 2);
  CHECK(steps_of(work, limits) == steps);
  check_same(run_on_device(work, items, {}, limits), run(work, items));
}

Tensor integers(const Shape& shape, const Integers& numbers) { return nn::tensor_of(DType::i64, shape, numbers); }

const nn::OnnxNode kPaddedConvolution{"Conv", "", {"x", "w", "b"}, {"c"}, {{"pads", Integers{1, 2, 1, 0}}}};

}  // namespace

TEST_CASE("a convolution takes its bias and activation with it, and pooling its own", "[kernels]") {
  check_model({kPaddedConvolution,
               {"Tanh", "", {"c"}, {"t"}},
               {"MaxPool", "", {"t"}, {"p"}, {{"kernel_shape", Integers{2, 2}}, {"pads", Integers{1, 1, 0, 0}}}},
               {"ConvTranspose", "", {"p", "v"}, {"d"}, {{"group", 9}, {"strides", Integers{2, 1}}}},
               {"GlobalAveragePool", "", {"d"}, {"y"}}},
              {{"w", noise({9, 2, 3, 3}, 1)}, {"b", noise({9}, 2)}, {"v", noise({9, 1, 2, 2}, 3)}}, {1, 2, 4, 5},
              "tiled pool depthwise sum map");
}

TEST_CASE("attention reads its heads where they lie", "[kernels]") {
  check_model({{"LayerNormalization", "", {"x", "g"}, {"n"}},
               {"Transpose", "", {"n"}, {"q"}, {{"perm", Integers{0, 2, 1, 3}}}},
               {"Transpose", "", {"n"}, {"k"}, {{"perm", Integers{0, 2, 3, 1}}}},
               {"MatMul", "", {"q", "k"}, {"s"}},
               {"Softmax", "", {"s"}, {"y"}}},
              {{"g", noise({19}, 1)}}, {1, 5, 2, 19}, "layer_norm tiled softmax");
}

TEST_CASE("lines are sorted, searched, summed and indexed", "[kernels]") {
  check_model({{"TopK", "", {"x", "k"}, {"top", "order"}, {{"axis", 2}}},
               {"CumSum", "", {"top", "axis"}, {"sums"}},
               {"ScatterElements", "", {"x", "order", "sums"}, {"s"}, {{"axis", 2}, {"reduction", std::string("add")}}},
               {"ArgMax", "", {"s"}, {"best"}, {{"axis", 1}}},
               {"GatherElements", "", {"s", "best"}, {"g"}, {{"axis", 1}}},
               {"ReduceMin", "", {"s"}, {"least"}, {{"axes", Integers{2}}}},
               {"Add", "", {"g", "least"}, {"y"}}},
              {{"k", integers({1}, {3})}, {"axis", integers({}, {1})}}, {1, 35, 5},
              "merge merge merge gather running_sum map scatter arg_extreme gather reduce map");
}

TEST_CASE("in f16, weights and what passes between products are stored narrow", "[kernels]") {
  const Work work = few(model_of({{"MatMul", "", {"x", "w"}, {"m"}}, {"MatMul", "", {"m", "w"}, {"y"}}},
                                 {{"w", noise({7, 7}, 1)}}, {DType::f32, {1, 7}}));
  const Items items = noisy_items({1, 7}, 2);
  const ChunkResult narrow = run_on_device(work, items, {.precision = Precision::f16});
  const ChunkResult wide = run(work, items);
  check_same(narrow, wide, 3e-3);
  CHECK(!difference(narrow.items[0].tensors[0], wide.items[0].tensors[0], 1e-5).empty());
}

TEST_CASE("an index out of range, or a division by zero, fails its item alone", "[kernels]") {
  const Work work = few(model_of({{"Div", "", {"twelve", "x"}, {"i"}}, {"Gather", "", {"table", "i"}, {"y"}}},
                                 {{"twelve", integers({}, {12})}, {"table", noise({7, 3}, 1)}}, {DType::i64, {1, 2}}));
  const Items items{
      {integers({1, 2}, {2, -3})}, {integers({1, 2}, {4, 1})}, {integers({1, 2}, {0, 4})}, {integers({1, 2}, {6, 12})}};
  const ChunkResult found = run_on_device(work, items);
  const ChunkResult expected = run(work, items);
  CHECK(found.items[1].error == "the index 12 is outside an axis of 7 entries");
  CHECK(found.items[2].error == "an integer is divided by zero");
  for (const int i : {0, 3})
    CHECK(difference(found.items[i].tensors.at(0), expected.items[i].tensors.at(0), 0).empty());
}

// Hidden from a plain run, since CLBlast takes seconds to compile.
TEST_CASE("a large convolution is unfolded for the library", "[kernels][.clblast]") {
  Limits limits = device().limits;
  limits.library_side = 2;
  check_model({kPaddedConvolution, {"Relu", "", {"c"}, {"y"}}}, {{"w", noise({3, 2, 3, 3}, 1)}, {"b", noise({3}, 2)}},
              {1, 2, 4, 5}, "unfold sgemm map map", limits);
}

TEST_CASE("what a device cannot hold or compute is refused by name") {
  Description small = device().description;
  std::erase(small.precisions, Precision::f64);
  std::ranges::find(small.units[0], "max_allocation", &Property::name)->value = std::int64_t{1} << 20;
  const Work work = model_of({{"Cast", "widen", {"x"}, {"d"}, {{"to", 11}}},
                              {"Cast", "back", {"d"}, {"f"}, {{"to", 1}}},
                              {"Mul", "outer", {"f", "w"}, {"y"}}},
                             {{"w", noise({1024, 1}, 1)}}, {DType::f32, {1, 1, 512}});
  const std::string obstacles = join(opencl::model_support(small, work, Precision::f32).obstacles);
  CHECK_THAT(obstacles, mentions("Cast (2 nodes: widen, back): it works in f64, which this device lacks"));
  CHECK_THAT(obstacles, mentions("Mul (1 node: outer): it needs a buffer of 2 MiB, and the driver allows 1 MiB"));
  const std::vector<SupportEntry> entries = opencl::model_entries(small, &work);
  CHECK_THAT(entries.at(0).reason, mentions("f64"));
  CHECK(entries.at(0).implementation.empty());
  CHECK(opencl::model_support(device().description, work, Precision::f32).ok());
  CHECK_THAT(opencl::model_support(small, work, Precision::bf16).obstacles.at(0), mentions("f32 or f16"));
}

TEST_CASE("a card gets larger batches than a processor, within its memory") {
  const Work work = model_of({kPaddedConvolution, {"Relu", "", {"c"}, {"y"}}},
                             {{"w", noise({64, 64, 3, 3}, 1)}, {"b", noise({64}, 2)}}, {DType::f32, {1, 64, 32, 32}});
  const auto batch = [&](const Limits& limits) { return preview_typical(work, Precision::f32, limits).value().batch; };
  CHECK(batch({.is_cpu = true}) == 1);
  CHECK(batch({}) == 32);
  CHECK(batch({.memory = 256 << 20}) == 16);
  CHECK(steps_of(work, {}) == "unfold sgemm map map");
  CHECK(steps_of(work, {}, Precision::f16) == "tiled map");
}

TEST_CASE("oneDNN's engine is offered on Intel's GPUs, for large products, and has the last word") {
  Description card = device().description;
  card.device.device_class = DeviceClass::gpu;
  const auto route_from = [&](const char* vendor) {
    std::ranges::find(card.units[0], "vendor_id", &Property::name)->value = vendor;
    return opencl::onednn_route(card);
  };
  CHECK(!route_from("0x10de"));
  const Description route = route_from("0x8086").value();
  const auto support = [&](std::int64_t side) {
    Work work =
        model_of({{"MatMul", "", {"x", "w"}, {"y"}}}, {{"w", noise({side, side}, 1)}}, {DType::f32, {side, side}});
    work.items = 1;
    return opencl::model_support(route, work, Precision::f32);
  };
  CHECK_THAT(support(8).obstacles.at(0), mentions("large enough"));
  CHECK(support(256).implementation == "onednn:matmul");
  CHECK(support(256).provisional);
  if (!device().limits.is_cpu) return;
  CHECK_THAT(opencl::vet_graph_work(device().units[0], opencl::model::limits_of(route)).at(0),
             mentions("oneDNN's GPU engine"));
}

// For tests/e2e/test_opencl_models.py, among the slow tests.
TEST_CASE("each of ONNX's tests is right on OpenCL, or is refused by name", "[.onnx]") {
  const Route on_device{
      [](const Work& work) { return opencl::model_support(device().description, work, Precision::f32); },
      [](const Work& work, const Items& items) { return run_on_device(work, items); }};
  const int nodes = count_onnx_passes("node", on_device);
  const int models = count_onnx_passes("pytorch-converted", on_device) +
                     count_onnx_passes("pytorch-operator", on_device) + count_onnx_passes("simple", on_device);
  WARN(nodes << " node tests and " << models << " small models ran");
  CHECK(nodes >= 700);
  CHECK(models >= 90);
}

}  // namespace triroute::testing
