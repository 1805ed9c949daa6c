#include "backends/onednn/onednn_backend.hpp"

#include <algorithm>

#include "backends/onednn/avx512/lowering.hpp"
#include "backends/onednn/matmul/matmul_program.hpp"
#include "backends/onednn/probing.hpp"
#include "backends/onednn/program.hpp"
#include "backends/onednn/sizing.hpp"
#include "backends/onednn/weights.hpp"
#include "work/onnx/passes.hpp"
#include "work/onnx/translate.hpp"

namespace triroute {
namespace onednn {
namespace {

Description describe_runtime(const Device& cpu) {
  Description description{cpu, "onednn", version()};
  for (const Precision precision : {Precision::f32, Precision::bf16, Precision::f16}) {
    if (is_native(precision)) description.precisions.push_back(precision);
  }
  return description;
}

/// For the kind of node that does the most work.
std::string implementation_for(const std::optional<nn::Graph>& graph, Precision precision) {
  if (!graph) return leading_implementation(false, precision);
  const nn::Node* heaviest = nn::heaviest_node(*graph);
  if (heaviest == nullptr || !(heaviest->as<nn::Conv>() || heaviest->as<nn::MatMul>())) return "triroute";
  if (auto own = heaviest->as<nn::Conv>() ? avx512::implementation_for(*graph, *heaviest, precision) : std::nullopt)
    return *own;
  if (graph->dtype(heaviest->inputs[0]) == DType::u8)
    precision = is_native(Precision::i8) ? Precision::i8 : Precision::f32;
  return leading_implementation(heaviest->as<nn::Conv>() != nullptr, precision);
}

class OneDnnBackend : public Backend {
 public:
  explicit OneDnnBackend(const Device& cpu) : description_(describe_runtime(cpu)) {}

  const Description& describe() const override { return description_; }

  Support supports(const Work& work, Precision precision, int cores) const override {
    if (work.kind() == Kind::matmul) return matmul_support(work, precision, cores);
    const auto* infer = std::get_if<InferWork>(&work.action);
    if (infer == nullptr) return {.obstacles = {"oneDNN runs only models and products"}, .other_kind = true};
    const nn::Translation translation = nn::translate_typical(*infer, work.typical_input);
    Support support{nn::explain(*infer->model, translation.obstacles)};
    if (std::count(description_.precisions.begin(), description_.precisions.end(), precision) == 0) {
      support.obstacles.push_back(
          fmt::format("{}: oneDNN has no such arithmetic for models on this processor", name_of(precision)));
    }
    if (!support.ok()) return support;
    support.implementation = implementation_for(translation.graph, precision);
    if (translation.graph) {
      support.cores_per_lane = best_threads(*translation.graph, work.items, cores);
      support.batch = best_batch(*translation.graph, items_per_lane(work));
    }
    return support;
  }

  Prepared prepare(const Work& work, const ProgramOptions& options) override {
    if (work.kind() == Kind::matmul) return {make_matmul_program(work, options, store_)};
    return {make_program(std::get<InferWork>(work.action), options, items_per_lane(work), store_)};
  }

  std::vector<SupportEntry> support_list(const Work* work) const override {
    if (work == nullptr) return primitive_support();
    if (work->kind() == Kind::matmul) {
      return {
          {"matmul", std::string(name_of(work->precision)), matmul_support(*work, work->precision, 1).implementation}};
    }
    if (work->kind() != Kind::infer) return {};
    return model_support(*work, description_.precisions, store_);
  }

  std::optional<Roofline> measure(int cores) override { return measure_roofline(cores); }

 private:
  std::int64_t items_per_lane(const Work& work) const { return work.items / std::max(description_.device.slots, 1); }

  Description description_;
  mutable WeightStore store_;
};

}  // namespace
}  // namespace onednn

std::unique_ptr<Backend> make_onednn_backend(const Device& cpu) { return std::make_unique<onednn::OneDnnBackend>(cpu); }

}  // namespace triroute
