// Running models through the back end, as the executor does.
#pragma once

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <random>

#include "backends/onednn/onednn_backend.hpp"
#include "io/file.hpp"
#include "support/catch.hpp"
#include "work/onnx/elements.hpp"
#include "work/onnx/model.hpp"

namespace triroute::testing {

using Items = std::vector<std::vector<Tensor>>;

inline Backend& onednn() {
  static const auto kBackend = make_onednn_backend({.id = "cpu"});
  return *kBackend;
}

inline Work work_for(const std::shared_ptr<const Model>& model, std::int64_t items = 1) {
  return {.job = "infer", .action = InferWork{.outputs = output_names(*model), .model = model}, .items = items};
}

inline Work work_for(const std::filesystem::path& path, std::int64_t items = 1) {
  return work_for(load_model(path, read_file(path)), items);
}

inline Tensor noise(const Shape& shape, unsigned seed) {
  std::mt19937 random(seed);
  Tensor tensor = Tensor::allocate(DType::f32, shape);
  for (float& element : tensor.elements<float>()) element = std::normal_distribution<float>()(random);
  return tensor;
}

inline Items noisy_items(const Shape& shape, unsigned count) {
  Items items;
  for (unsigned seed = 0; seed < count; ++seed) items.push_back({noise(shape, seed)});
  return items;
}

/// A model from "x", of any shape, to "y".
inline Work model_of(std::vector<nn::OnnxNode> nodes, std::map<std::string, Tensor> weights,
                     const TensorType& typical) {
  Work work = work_for(
      std::make_shared<Model>(Model{{std::move(nodes), std::move(weights), {"y"}}, {{"x", typical.dtype}}, 17}), 1000);
  work.typical_input = {typical};
  return work;
}

inline ChunkResult run(Program& program, const Items& items) {
  Chunk chunk;
  for (const auto& tensors : items) chunk.items.push_back({tensors});
  return program.open_lane(0)->run(chunk);
}

inline ChunkResult run(const Work& work, const Items& items, const ProgramOptions& options = {}) {
  return run(*onednn().prepare(work, options).program, items);
}

/// The tensors `KIND_0.pb`, `KIND_1.pb` and so on of one of ONNX's test data sets.
inline std::vector<Tensor> read_tensors(const std::filesystem::path& folder, std::string_view kind) {
  std::vector<Tensor> tensors;
  while (true) {
    const auto path = folder / fmt::format("{}_{}.pb", kind, tensors.size());
    if (!exists(path)) return tensors;
    tensors.push_back(nn::parse_tensor(read_file(path)));
  }
}

/// How `found` differs from `expected`, which may have a batch axis of 1; empty where it does not.
inline std::string difference(const Tensor& found, const Tensor& expected, double tolerance = 1e-4) {
  Shape as_batch = found.shape;
  as_batch.insert(as_batch.begin(), 1);
  if (found.dtype != expected.dtype || (found.shape != expected.shape && as_batch != expected.shape)) {
    return fmt::format("expected {}, found {}", to_string(expected.type()), to_string(found.type()));
  }
  if (!is_floating(found.dtype)) return found.bytes.view() == expected.bytes.view() ? "" : "the integers differ";
  const auto ours = nn::numbers_of<double>(found);
  const auto theirs = nn::numbers_of<double>(expected);
  double scale = 0;
  for (const double number : theirs) scale = std::isfinite(number) ? std::max(scale, std::abs(number)) : scale;
  const double allowed = (found.dtype == DType::f16 ? 1e-3 : tolerance) * scale + 1e-7;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    const bool same = ours[i] == theirs[i] || (std::isnan(ours[i]) && std::isnan(theirs[i]));
    if (!same && !(std::abs(ours[i] - theirs[i]) <= allowed)) {
      return fmt::format("element {}: expected {}, found {}", i, theirs[i], ours[i]);
    }
  }
  return "";
}

inline void check_same(const ChunkResult& found, const ChunkResult& expected, double tolerance = 1e-5) {
  REQUIRE(found.items.size() == expected.items.size());
  for (std::size_t i = 0; i < found.items.size(); ++i) {
    REQUIRE_THAT(found.items[i].error + expected.items[i].error, Catch::Matchers::Equals(""));
    CHECK_THAT(difference(found.items[i].tensors[0], expected.items[i].tensors[0], tolerance),
               Catch::Matchers::Equals(""));
  }
}

}  // namespace triroute::testing
