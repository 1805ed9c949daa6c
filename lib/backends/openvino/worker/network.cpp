#include "backends/openvino/worker/network.hpp"

#include <algorithm>
#include <openvino/core/model.hpp>
#include <openvino/op/constant.hpp>

#include "backends/openvino/ability.hpp"
#include "backends/openvino/worker/quantised.hpp"
#include "core/text.hpp"
#include "work/onnx/signature.hpp"

namespace triroute::openvino {
namespace {

std::shared_ptr<ov::Model> read_onnx(const InferWork& work) {
  const std::shared_ptr<ov::Model> whole = reader_for(work.model_path).read_model(work.model_path);
  ov::ResultVector results;
  for (const std::string& name : work.outputs)
    results.push_back(ov::as_type_ptr<ov::op::v0::Result>(whole->output(name).get_node_shared_ptr()));
  return std::make_shared<ov::Model>(results, whole->get_parameters());
}

nn::ModelInput describe_input(const ov::Output<ov::Node>& port) {
  nn::ModelInput input{port.get_node()->get_friendly_name(), dtype_of(port.get_element_type())};
  if (port.get_partial_shape().rank().is_dynamic()) return input;
  input.shape.emplace();
  for (const ov::Dimension& extent : port.get_partial_shape())
    input.shape->push_back({extent.is_static() ? std::optional(extent.get_length()) : std::nullopt});
  return input;
}

/// Empty where there is none.
std::string obstacle_to(const std::shared_ptr<ov::Node>& node, const ov::SupportedOpsMap& supported, bool on_npu) {
  if (ov::is_type<ov::op::v0::Parameter>(node) || ov::is_type<ov::op::v0::Result>(node)) {
    if (node->get_output_element_type(0) == ov::element::f64) return "OpenVINO would narrow f64 to f32";
    return on_npu && node->get_output_partial_shape(0).is_dynamic()
               ? "an NPU needs shapes that are known before the run"
               : "";
  }
  if (supported.contains(node->get_friendly_name()) || ov::is_type<ov::op::v0::Constant>(node)) return "";
  return fmt::format("OpenVINO does not run it on this {}", on_npu ? "NPU" : "CPU");
}

}  // namespace

Network::Network(const Work& work) : model_(read_onnx(std::get<InferWork>(work.action))) {
  for (const ov::Output<ov::Node>& port : model_->inputs()) signature_.inputs.push_back(describe_input(port));
  try {
    typical_ = work.typical_input ? fit(nn::placeholders(*work.typical_input)) : nn::declared_inputs(signature_);
  } catch (const Invalid&) {
    typical_ = nn::declared_inputs(signature_);  // each item that does not fit will say so itself
  }
}

std::vector<TensorType> Network::fit(std::span<const Tensor> item) const {
  std::vector<TensorType> types;
  std::ranges::transform(nn::fit_inputs(signature_, item), std::back_inserter(types), &Tensor::type);
  return types;
}

std::shared_ptr<ov::Model> Network::bound_to(std::span<const TensorType> inputs) const {
  std::map<std::size_t, ov::PartialShape> shapes;
  for (std::size_t i = 0; i < inputs.size(); ++i) shapes[i] = ov::Shape(inputs[i].shape.begin(), inputs[i].shape.end());
  std::shared_ptr<ov::Model> bound = model_->clone();
  bound->reshape(shapes);
  return bound;
}

std::vector<SupportEntry> Network::support_on(const Device& device) const {
  constexpr std::size_t kMostNamed = 5;
  const std::shared_ptr<ov::Model> model = typical_ ? bound_to(*typical_) : model_;
  const ov::SupportedOpsMap supported = core().query_model(model, plugin_for(device));
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> groups;
  for (const std::shared_ptr<ov::Node>& node : model->get_ordered_ops()) {
    const std::string obstacle = obstacle_to(node, supported, device.device_class == DeviceClass::npu);
    groups[{node->get_type_name(), obstacle}].push_back(node->get_friendly_name());
  }
  std::vector<SupportEntry> entries;
  for (const auto& [what, nodes] : groups) {
    const auto& [operation, obstacle] = what;
    if (!obstacle.empty()) {
      entries.push_back({operation, "any", "",
                         fmt::format("{} ({}: {}{})", obstacle, counted(std::ssize(nodes), "node"),
                                     join(std::span(nodes).first(std::min(nodes.size(), kMostNamed))),
                                     nodes.size() > kMostNamed ? ", ..." : "")});
    } else if (!find_keyword(keywords("Constant", "Parameter", "Result"), operation)) {
      entries.push_back({operation, "any", implementation_on(device)});
    }
  }
  return entries;
}

}  // namespace triroute::openvino
