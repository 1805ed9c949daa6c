// A job's model as OpenVINO reads it.
#pragma once

#include "backends/openvino/worker/library.hpp"
#include "device/description.hpp"
#include "work/onnx/model.hpp"
#include "work/work.hpp"

namespace triroute::openvino {

class Network {
 public:
  /// Keeps only what the work's outputs need. Throws ov::Exception.
  explicit Network(const Work& work);

  /// An item's types as the model takes them. Throws Invalid, naming a tensor that does not fit.
  std::vector<TensorType> fit(std::span<const Tensor> item) const;
  /// The same for the job's typical item, or else for what the model declares, if that leaves nothing open.
  const std::optional<std::vector<TensorType>>& typical() const { return typical_; }

  /// With its shapes bound.
  std::shared_ptr<ov::Model> bound_to(std::span<const TensorType> inputs) const;
  std::size_t weight_bytes() const { return model_->get_graph_size(); }

  /// Each type of operation, and whether OpenVINO says that `device` runs it. Throws ov::Exception.
  std::vector<SupportEntry> support_on(const Device& device) const;

 private:
  std::shared_ptr<ov::Model> model_;
  Model signature_;  ///< only its inputs
  std::optional<std::vector<TensorType>> typical_;
};

}  // namespace triroute::openvino
