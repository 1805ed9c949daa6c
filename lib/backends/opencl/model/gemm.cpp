#include "backends/opencl/model/gemm.hpp"

#include "work/onnx/elements.hpp"

namespace triroute::opencl::model {

void Gemm::try_out(const Unit& unit, DType dtype) const {
  const Tensor factor = nn::tensor_of(dtype, {2, 3}, std::vector<double>{1, 2, 3, 4, 5, 6});
  const Tensor expected = nn::tensor_of(dtype, {3, 3}, std::vector<double>{17, 22, 27, 22, 29, 36, 27, 36, 45});
  const Placed right{dtype, nn::Layout::row_major(factor.shape)};
  Conveyor conveyor(unit);
  std::array<GrowingBuffer, 3> buffers;
  auto& [factors, result, scratch] = buffers;
  conveyor.upload(conveyor.reserve(factors, factor.bytes.size()), factor.bytes);
  conveyor.reserve(result, expected.bytes.size());
  multiply(conveyor, {right.with(right.layout.transposed({1, 0})), right, {dtype, nn::Layout::row_major({3, 3})}},
           {factors.buffer(), factors.buffer(), result.buffer()}, scratch);
  const Bytes found = conveyor.download(result.buffer, 0, expected.bytes.size());
  conveyor.finish();
  if (found.view() != expected.bytes.view())
    throw DeviceFailure(fmt::format("the library's product of two small matrices on {} is wrong", unit.name()));
}

}  // namespace triroute::opencl::model
