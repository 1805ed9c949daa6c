// Apart from the loader, so that what only lowers a model, such as OpenVINO's worker, does not link protobuf.
#include <map>

#include "core/error.hpp"
#include "work/onnx/model.hpp"

namespace triroute::nn {

DType dtype_from_onnx(std::int64_t code) {
  static const std::map<std::int64_t, DType> kTypes = {
      {1, DType::f32}, {2, DType::u8},      {3, DType::i8},   {4, DType::u16},  {5, DType::i16},  {6, DType::i32},
      {7, DType::i64}, {9, DType::boolean}, {10, DType::f16}, {11, DType::f64}, {12, DType::u32}, {13, DType::u64}};
  static const std::map<std::int64_t, std::string> kOthers = {
      {0, "UNDEFINED"}, {8, "STRING"}, {14, "COMPLEX64"}, {15, "COMPLEX128"}, {16, "BFLOAT16"}};
  if (const auto found = kTypes.find(code); found != kTypes.end()) return found->second;
  throw Refusal("the element type {} is not supported",
                kOthers.contains(code) ? kOthers.at(code) : fmt::format("number {}", code));
}

}  // namespace triroute::nn
