#include "backends/onednn/library.hpp"

#include <fmt/core.h>
#include <omp.h>

namespace triroute::onednn {
namespace {

using Algorithm = dnnl::algorithm;

bool has(dnnl::cpu_isa isa) {
  const auto bits = static_cast<unsigned>(isa);
  return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & bits) == bits;
}

/// oneDNN counts the gaps between taps, where ONNX counts the distance.
Shape gaps(const nn::Window& window) {
  Shape gaps = window.dilations;
  for (std::int64_t& gap : gaps) --gap;
  return gaps;
}

}  // namespace

const dnnl::engine& engine() {
  static const dnnl::engine kEngine(dnnl::engine::kind::cpu, 0);
  return kEngine;
}

std::string version() {
  const dnnl_version_t& parts = *dnnl::version();
  return fmt::format("{}.{}.{}", parts.major, parts.minor, parts.patch);
}

void use_threads(int count) { omp_set_num_threads(count); }

dnnl::primitive_attr attributes(const dnnl::post_ops& epilogue) {
  dnnl::primitive_attr attr;
  attr.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  attr.set_fpmath_mode(dnnl::fpmath_mode::strict);
  attr.set_post_ops(epilogue);
  return attr;
}

DataType data_type(DType dtype) {
  if (dtype == DType::f32) return DataType::f32;
  if (dtype == DType::u8) return DataType::u8;
  return dtype == DType::i8 ? DataType::s8 : DataType::undef;
}

DataType data_type(Precision precision) {
  if (precision == Precision::bf16) return DataType::bf16;
  if (precision == Precision::f16) return DataType::f16;
  return precision == Precision::i8 ? DataType::s8 : DataType::f32;
}

Descriptor describe(const nn::Layout& layout, DataType type) { return {layout.shape, type, layout.strides}; }

Descriptor any_layout(const Shape& shape, DataType type) { return {shape, type, dnnl::memory::format_tag::any}; }

bool is_native(Precision precision) {
  if (precision == Precision::bf16) return has(dnnl::cpu_isa::avx512_core_bf16);
  if (precision == Precision::f16) return kIsaForF16 && has(*kIsaForF16);
  if (precision == Precision::i8) return has(dnnl::cpu_isa::avx512_core_vnni) || has(dnnl::cpu_isa::avx2_vnni);
  return precision == Precision::f32;
}

bool has_avx512() { return has(dnnl::cpu_isa::avx512_core); }
bool has_amx() { return has(dnnl::cpu_isa::avx512_core_amx); }

std::optional<Eltwise> as_eltwise(const nn::Map& map) {
  // clang-format off
  switch (map.function) {
    using enum nn::Function;
    case relu: return Eltwise{Algorithm::eltwise_relu, map.alpha};
    case elu: return Eltwise{Algorithm::eltwise_elu, map.alpha};
    case clip: return Eltwise{Algorithm::eltwise_clip, map.alpha, map.beta};
    case sigmoid: return Eltwise{Algorithm::eltwise_logistic};
    case tanh: return Eltwise{Algorithm::eltwise_tanh};
    case softplus: return Eltwise{Algorithm::eltwise_soft_relu, 1};
    case gelu: return Eltwise{Algorithm::eltwise_gelu_erf};
    case gelu_tanh: return Eltwise{Algorithm::eltwise_gelu_tanh};
    case swish: return Eltwise{Algorithm::eltwise_swish, 1};
    case hard_swish: return Eltwise{Algorithm::eltwise_hardswish, 1.0F / 6, 0.5F};
    case exp: return Eltwise{Algorithm::eltwise_exp};
    case log: return Eltwise{Algorithm::eltwise_log};
    case round: return Eltwise{Algorithm::eltwise_round};
    default: return std::nullopt;
  }
  // clang-format on
}

dnnl::primitive_desc ask_pooling(const nn::Pool& pool, const Descriptor& from, const Descriptor& to) {
  const Algorithm algorithm = pool.kind == nn::Pool::Kind::max    ? Algorithm::pooling_max
                              : pool.kind == nn::Pool::Kind::mean ? Algorithm::pooling_avg_exclude_padding
                                                                  : Algorithm::pooling_avg_include_padding;
  const nn::Window& window = pool.window;
  return ask<Pooling>(attributes(), kInference, algorithm, from, to, window.strides, window.kernel, gaps(window),
                      window.pad_before, window.pad_after);
}

dnnl::primitive_desc ask_softmax(const Descriptor& rows, bool logarithm) {
  return ask<Softmax>(attributes(), kInference, logarithm ? Algorithm::softmax_log : Algorithm::softmax_accurate, rows,
                      rows, 1);
}

dnnl::primitive_desc ask_matmul(const Descriptor& a, const Descriptor& b, const Descriptor& bias,
                                const Descriptor& result, const dnnl::post_ops& epilogue) {
  return ask<dnnl::matmul>(attributes(epilogue), a, b, bias, result);
}

dnnl::primitive_desc ask_convolution(const nn::Conv& conv, const Descriptor& data, const Descriptor& weights,
                                     const Descriptor& bias, const Descriptor& result, const dnnl::post_ops& epilogue) {
  const nn::Window& window = conv.window;
  const auto request = [&]<typename Primitive>(Algorithm algorithm) {
    return ask<Primitive>(attributes(epilogue), kInference, algorithm, data, weights, bias, result, window.strides,
                          gaps(window), window.pad_before, window.pad_after);
  };
  return conv.transposed ? request.operator()<dnnl::deconvolution_forward>(Algorithm::deconvolution_direct)
                         : request.operator()<dnnl::convolution_forward>(Algorithm::convolution_direct);
}

}  // namespace triroute::onednn
