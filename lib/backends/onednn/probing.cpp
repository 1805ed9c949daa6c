#include "backends/onednn/probing.hpp"

#include "backends/onednn/lowering.hpp"
#include "work/onnx/operator_support.hpp"
#include "work/onnx/passes.hpp"

namespace triroute::onednn {
namespace {

using nn::Layout;

const Shape kImage{1, 64, 28, 28};
const Shape kMatrix{256, 256};
const nn::Window kWindow{{3, 3}, {1, 1}, {1, 1}, {1, 1}, {1, 1}};

Descriptor image(DataType type) { return describe(Layout::channels_last(kImage), type); }
Descriptor matrix(DataType type) { return describe(Layout::row_major(kMatrix), type); }
/// Signed bytes are weights; the data that they multiply is unsigned.
DataType data_for(DataType weights) { return weights == DataType::s8 ? DataType::u8 : weights; }

dnnl::primitive_desc convolution(DataType type, bool transposed) {
  return ask_convolution({kWindow, 1, transposed}, image(data_for(type)), any_layout({64, 64, 3, 3}, type), {},
                         image(type));
}

dnnl::primitive_desc product(DataType type) {
  return ask_matmul(matrix(data_for(type)), any_layout(kMatrix, type), {}, matrix(type));
}

struct Question {
  std::string_view operation;
  dnnl::primitive_desc (*ask)(DataType);
};

constexpr Question kQuestions[] = {
    {"convolution", [](DataType type) { return convolution(type, false); }},
    {"deconvolution", [](DataType type) { return convolution(type, true); }},
    {"matmul", product},
    {"pooling", [](DataType type) { return ask_pooling({nn::Pool::Kind::max, kWindow}, image(type), image(type)); }},
    {"eltwise", [](DataType type) { return ask_eltwise({dnnl::algorithm::eltwise_relu}, matrix(type)); }},
    {"softmax", [](DataType type) { return ask_softmax(matrix(type), false); }},
    {"layer_normalization",
     [](DataType type) { return ask_layer_norm(matrix(type), 1e-5F, dnnl::normalization_flags::none); }},
};

std::string implementation_of(const Question& question, Precision precision) {
  try {
    const dnnl::primitive_desc description = question.ask(data_type(precision));
    return description ? description.impl_info_str() : "";
  } catch (const dnnl::error&) {
    return "";  // version 2 rejects some types before it looks for an implementation
  }
}

}  // namespace

std::vector<SupportEntry> primitive_support() {
  std::vector<SupportEntry> entries;
  for (const Question& question : kQuestions) {
    for (const Precision precision : {Precision::f32, Precision::bf16, Precision::f16, Precision::i8}) {
      SupportEntry entry{std::string(question.operation), std::string(name_of(precision)),
                         implementation_of(question, precision)};
      if (entry.implementation.empty()) entry.reason = "oneDNN has no implementation on this processor";
      entries.push_back(entry);
    }
  }
  return entries;
}

std::vector<SupportEntry> model_support(const Work& work, std::span<const Precision> precisions, WeightStore& store) {
  const auto& infer = std::get<InferWork>(work.action);
  const nn::Translation translation = nn::translate_typical(infer, work.typical_input);

  std::vector<SupportEntry> entries;
  for (const std::string& obstacle : infer.model->obstacles) entries.push_back({"(the model)", "any", "", obstacle});
  for (const Precision precision : precisions) {
    nn::Implementations names;
    if (translation.graph) names = nn::implementations_in(lower(*translation.graph, {precision, true}, store).steps);
    for (const auto& [type, implementation, reason] : nn::operator_support(*infer.model, translation.obstacles, names))
      entries.push_back({type, std::string(name_of(precision)), implementation, reason});
  }
  return entries;
}

std::string leading_implementation(bool convolves, Precision precision) {
  return implementation_of(kQuestions[convolves ? 0 : 2], precision);
}

}  // namespace triroute::onednn
