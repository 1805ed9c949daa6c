#include "backends/opencl/model/model_ability.hpp"

#include <algorithm>
#include <set>

#include "backends/opencl/model/graph_work.hpp"
#include "core/text.hpp"
#include "work/onnx/operator_support.hpp"
#include "work/onnx/passes.hpp"

namespace triroute::opencl {
namespace {

using model::Preview;

constexpr std::array kModelPrecisions{Precision::f32, Precision::f16};
constexpr std::string_view kByShape = "chosen for each item";

/// For the step that does the most work.
std::string leading_implementation(const Preview& seen) {
  const nn::Node* heaviest = nn::heaviest_node(seen.graph);
  std::string name = "needs no step";
  for (const model::Step& step : seen.plan.steps) {
    if (heaviest == nullptr || step.origins != heaviest->origins) continue;
    if (std::holds_alternative<model::Multiplication>(step.action)) return step.implementation;
    if (!name.starts_with("model_products")) name = step.implementation;
  }
  return name;
}

Support support_for(const Description& description, const std::optional<Preview>& seen) {
  if (description.runtime == kOneDnnRuntime && seen && !uses_library(seen->plan))
    return {{"no f32 product is large enough for oneDNN's GPU engine; the runtime opencl does the same"}};
  // The worker looks for the library.
  if (!seen) return {.implementation = std::string(kByShape), .provisional = true};
  return {
      .implementation = leading_implementation(*seen), .batch = seen->batch, .provisional = uses_library(seen->plan)};
}

/// What translating and lowering a model for its typical item came to.
struct Findings {
  std::optional<Preview> seen;
  std::vector<nn::Obstacle> obstacles;
  std::vector<std::string> general;  ///< obstacles of no one node
};

Findings examine(const Description& description, const Work& work, Precision precision) {
  const auto& infer = std::get<InferWork>(work.action);
  nn::Translation translation = nn::translate_typical(infer, work.typical_input);
  Findings findings{.obstacles = std::move(translation.obstacles)};
  if (!translation.graph) return findings;
  findings.seen = model::preview(std::move(*translation.graph), work, precision, model::limits_of(description));
  for (const auto& [origins, reason] : findings.seen->plan.refused) {
    if (origins.empty()) findings.general.push_back("an input or output: " + reason);
    for (const int node : std::set(origins.begin(), origins.end()))
      findings.obstacles.push_back({node, infer.model->graph.nodes[node].type, reason});
  }
  return findings;
}

}  // namespace

Support model_support(const Description& description, const Work& work, Precision precision) {
  if (std::ranges::count(kModelPrecisions, precision) == 0)
    return {{fmt::format("{}: models run in f32 or f16 on OpenCL", name_of(precision))}};
  const Findings findings = examine(description, work, precision);
  std::vector<std::string> obstacles = nn::explain(*std::get<InferWork>(work.action).model, findings.obstacles);
  obstacles.insert(obstacles.end(), findings.general.begin(), findings.general.end());
  if (!obstacles.empty()) return {std::move(obstacles)};
  return support_for(description, findings.seen);
}

std::vector<SupportEntry> model_entries(const Description& description, const Work* work) {
  if (work == nullptr && description.runtime == kOneDnnRuntime) return {{"infer", "f32", "onednn:matmul, model_*.cl"}};
  if (work == nullptr) return {{"infer", "f32", "clblast:sgemm, model_*.cl"}, {"infer", "f16", "model_*.cl"}};
  const Model& model = *std::get<InferWork>(work->action).model;
  std::vector<SupportEntry> entries;
  entries.reserve(model.obstacles.size());
  for (const std::string& obstacle : model.obstacles) entries.push_back({"(the model)", "any", "", obstacle});
  for (const Precision precision : kModelPrecisions) {
    const std::string type_name(name_of(precision));
    Findings findings = examine(description, *work, precision);
    for (const std::string& obstacle : findings.general) entries.push_back({"(the model)", type_name, "", obstacle});
    nn::Implementations names;
    if (findings.seen) {
      // What follows the library's product, in the same node, is only its epilogue.
      std::ranges::stable_partition(findings.seen->plan.steps, [](const model::Step& step) {
        return std::holds_alternative<model::Launch>(step.action);
      });
      names = nn::implementations_in(findings.seen->plan.steps);
    }
    for (const auto& [type, implementation, reason] : nn::operator_support(model, findings.obstacles, names))
      entries.push_back({type, type_name, implementation, reason});
  }
  return entries;
}

Support matmul_support(const Description& description, const Work& work, Precision precision) {
  if (precision == Precision::tf32 || precision == Precision::bf16)
    return {{fmt::format("matmul: OpenCL has no {} arithmetic", name_of(precision))}};
  const auto& matmul = std::get<MatmulWork>(work.action);
  std::vector<int> shared;
  if (matmul.shared_a) shared.push_back(0);
  if (matmul.shared_b) shared.push_back(1);
  const auto seen = model::preview_typical(work, precision, model::limits_of(description), shared);
  Support support = support_for(description, seen);
  if (seen && !seen->plan.refused.empty()) support.obstacles = {"matmul: " + seen->plan.refused.front().reason};
  if (precision == Precision::f16) support.implementation += " on f16 held in f32";
  return support;
}

std::vector<SupportEntry> matmul_entries(const Description& description, const Work* work) {
  if (work != nullptr) {
    const Support support = matmul_support(description, *work, work->precision);
    return {{"matmul", std::string(name_of(work->precision)), support.ok() ? support.implementation : "",
             join(support.obstacles, "; ")}};
  }
  if (description.runtime == kOneDnnRuntime) return {{"matmul", "f32", "onednn:matmul"}};
  const bool has_f64 = model::limits_of(description).has_f64;
  return {{"matmul", "f64", has_f64 ? "clblast:dgemm" : "", has_f64 ? "" : "this device has no f64"},
          {"matmul", "f32", "clblast:sgemm"},
          {"matmul", "f16", "clblast:sgemm on f16 held in f32"},
          {"matmul", "i8", "model_products.cl:tiled"}};
}

}  // namespace triroute::opencl
