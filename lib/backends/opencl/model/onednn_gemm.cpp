// oneDNN's GPU engine, which takes only Intel's devices, on the lanes' own queues and buffers.
#include "backends/opencl/inventory.hpp"
#include "backends/opencl/model/gemm.hpp"
#include "backends/opencl/model/model_ability.hpp"
#include "backends/worker/pci.hpp"

// After the above, which chooses the version of OpenCL.
#include "backends/onednn/library.hpp"

namespace triroute::opencl {

std::optional<Description> onednn_route(const Description& opencl) {
  if (opencl.device.device_class != DeviceClass::gpu || vendor_of(opencl) != worker::kIntel) return std::nullopt;
  Description route = opencl;
  route.runtime = kOneDnnRuntime;
  route.driver = fmt::format("{} on {}", onednn::version(), opencl.driver);
  route.precisions = {Precision::f32};
  return route;
}

}  // namespace triroute::opencl

#if DNNL_GPU_RUNTIME == DNNL_RUNTIME_OCL
#include <oneapi/dnnl/dnnl_ocl.hpp>

namespace triroute::opencl::model {
namespace {

template <typename Action>
auto in_onednn(Action action) try {
  return action();
} catch (const dnnl::error& error) {
  throw DeviceFailure(fmt::format("oneDNN's GPU engine: {}", error.what()));
}

class OneDnnGemm final : public Gemm {
 public:
  explicit OneDnnGemm(const Unit& unit) : engine_(dnnl::ocl_interop::make_engine(unit.device()(), unit.context()())) {
    try_out(unit, DType::f32);
  }

  /// oneDNN's own cache keeps the primitive.
  void compile(const Multiplication& product) override {
    in_onednn([&] { return dnnl::primitive(ask(product)); });
  }

  void multiply(Conveyor& conveyor, const Multiplication& product, const GemmBuffers& buffers,
                GrowingBuffer& scratch) const override {
    in_onednn([&] {
      const dnnl::primitive_desc description = ask(product);
      const cl::Buffer& room = conveyor.reserve(scratch, description.scratchpad_desc().get_size());
      std::unordered_map<int, dnnl::memory> arguments;
      for (const auto& [role, buffer] :
           {std::pair(DNNL_ARG_SRC, buffers.left), std::pair(DNNL_ARG_WEIGHTS, buffers.right),
            std::pair(DNNL_ARG_DST, buffers.result), std::pair(DNNL_ARG_SCRATCHPAD, room())}) {
        const onednn::Descriptor descriptor = description.query_md(dnnl::query::exec_arg_md, role);
        if (descriptor.get_size() > 0) arguments[role] = dnnl::ocl_interop::make_memory(descriptor, engine_, buffer);
      }
      dnnl::primitive(description).execute(dnnl::ocl_interop::make_stream(engine_, conveyor.queue()()), arguments);
    });
    cl::Event last;
    conveyor.queue().enqueueMarkerWithWaitList(nullptr, &last);
    conveyor.computes_until(last);
  }

 private:
  dnnl::primitive_desc ask(const Multiplication& product) const {
    const auto described = [](const Placed& matrix) { return onednn::describe(matrix.layout, onednn::DataType::f32); };
    dnnl::primitive_desc description = onednn::ask_on<dnnl::matmul>(
        engine_, onednn::attributes(), described(product.left), described(product.right), described(product.result));
    if (!description) throw DeviceFailure("oneDNN's GPU engine has no product of these shapes");
    return description;
  }

  dnnl::engine engine_;
};

}  // namespace

std::unique_ptr<Gemm> make_onednn_gemm(const Unit& unit) {
  return in_onednn([&] { return std::make_unique<OneDnnGemm>(unit); });
}

}  // namespace triroute::opencl::model
#else
namespace triroute::opencl::model {

std::unique_ptr<Gemm> make_onednn_gemm(const Unit& /*unit*/) {
  throw DeviceFailure("oneDNN's GPU engine: this oneDNN was built without it");
}

}  // namespace triroute::opencl::model
#endif
