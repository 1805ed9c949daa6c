#include "backends/openvino/worker/program.hpp"

#include <algorithm>

#include "backends/openvino/worker/compiler.hpp"
#include "core/clock.hpp"
#include "work/onnx/signature.hpp"

namespace triroute::openvino {
namespace {

/// Without their batch axis, as on every other back end.
std::vector<Tensor> take_results(const Variant& variant, ov::InferRequest& request) {
  nn::Graph ends;
  std::vector<Tensor> results;
  for (const TensorType& type : variant.inputs) ends.inputs.push_back(ends.add(type));
  for (const ov::Output<const ov::Node>& port : variant.compiled.outputs()) {
    const ov::Tensor output = request.get_tensor(port);
    const ov::Shape& shape = output.get_shape();
    const Tensor& result =
        results.emplace_back(Tensor::allocate(dtype_of(output.get_element_type()), {shape.begin(), shape.end()}));
    std::copy_n(static_cast<const std::byte*>(output.data()), result.bytes.size(), result.bytes.data());
    ends.outputs.push_back(ends.add(result.type()));
  }
  std::vector<TensorType> types = nn::result_types(ends);
  for (std::size_t i = 0; i < results.size(); ++i) results[i].shape = std::move(types[i].shape);
  return results;
}

class ModelLane final : public Lane {
 public:
  ModelLane(Compiler& compiler, int index, bool on_npu) : compiler_(compiler), index_(index), on_npu_(on_npu) {}

  ChunkResult run(const Chunk& chunk) override {
    ChunkResult result;
    for (const Item& item : chunk.items) {
      Item& done = result.items.emplace_back(Item{.geometry = item.geometry});
      if (!choose_variant(item, done.error, result.one_off_time)) continue;
      try {
        done.tensors = infer(item);
      } catch (const ov::Exception& exception) {
        // With shapes bound, only a CPU has anything to say of an item's data.
        if (on_npu_) throw Error("OpenVINO: {}", gist_of(exception));
        done.error = "OpenVINO: " + gist_of(exception);
      }
    }
    return result;
  }

 private:
  bool choose_variant(const Item& item, std::string& error, double& one_off_time) {
    try {
      const std::vector<TensorType> inputs = compiler_.network().fit(item.tensors);
      if (variant_ && variant_->inputs == inputs) return true;
      const double began = steady_seconds();
      variant_ = compiler_.variant_for(inputs);
      one_off_time += steady_seconds() - began;
    } catch (const Invalid& invalid) {
      error = invalid.what();
    } catch (const ov::Exception& exception) {
      error = "OpenVINO: " + gist_of(exception);
    }
    return error.empty();
  }

  std::vector<Tensor> infer(const Item& item) {
    ov::InferRequest& request = variant_->requests.at(index_);
    if (!request) request = variant_->compiled.create_infer_request();
    // A request's own tensors are memory that the device can read in place.
    for (std::size_t i = 0; i < item.tensors.size(); ++i) {
      const Bytes& bytes = item.tensors[i].bytes;
      std::copy_n(bytes.data(), bytes.size(), static_cast<std::byte*>(request.get_input_tensor(i).data()));
    }
    request.infer();
    return take_results(*variant_, request);
  }

  Compiler& compiler_;
  int index_;
  bool on_npu_;
  std::shared_ptr<Variant> variant_;
};

class ModelProgram final : public Program {
 public:
  ModelProgram(const Work& work, const Device& device, const ProgramOptions& options)
      : compiler_(work, device, options), on_npu_(device.device_class == DeviceClass::npu) {}

  std::unique_ptr<Lane> open_lane(int index) override { return std::make_unique<ModelLane>(compiler_, index, on_npu_); }

 private:
  Compiler compiler_;
  bool on_npu_;
};

}  // namespace

std::unique_ptr<Program> make_program(const Work& work, const Device& device, const ProgramOptions& options) {
  try {
    return std::make_unique<ModelProgram>(work, device, options);
  } catch (const ov::Exception& exception) {
    throw Error("OpenVINO cannot compile the model: {}", gist_of(exception));
  }
}

}  // namespace triroute::openvino
