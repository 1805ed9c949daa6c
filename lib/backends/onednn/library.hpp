// oneDNN as the rest of this folder uses it. The one place that knows how versions 2.6 and 3 differ.
#pragma once

#include <oneapi/dnnl/dnnl.hpp>

#include "work/onnx/layout.hpp"
#include "work/precision.hpp"

namespace triroute::onednn {

using DataType = dnnl::memory::data_type;
using Descriptor = dnnl::memory::desc;
inline constexpr auto kInference = dnnl::prop_kind::forward_inference;

const dnnl::engine& engine();

/// "2.6.3".
std::string version();

/// Primitives are made for, and run on, as many threads as the calling thread last asked for.
void use_threads(int count);

/// Scratch memory from the caller, so that any thread may run the primitive, and no narrowing by the environment.
dnnl::primitive_attr attributes(const dnnl::post_ops& epilogue = {});

/// `undef` for a type that oneDNN lacks.
DataType data_type(DType dtype);
DataType data_type(Precision precision);

Descriptor describe(const nn::Layout& layout, DataType type);
/// In whatever layout suits the primitive.
Descriptor any_layout(const Shape& shape, DataType type);

/// Whether the processor has instructions for it. Elsewhere oneDNN emulates narrow floats, and saturates byte products.
bool is_native(Precision precision);
/// Like that, these heed ONEDNN_MAX_CPU_ISA.
bool has_avx512();
bool has_amx();

struct Eltwise {
  dnnl::algorithm algorithm;
  float alpha = 0;
  float beta = 0;
};
std::optional<Eltwise> as_eltwise(const nn::Map& map);

// `ask_on` gives an empty descriptor where oneDNN has no implementation.
#if DNNL_VERSION_MAJOR >= 3
using Pooling = dnnl::pooling_forward;
using Softmax = dnnl::softmax_forward;
inline constexpr auto kIsaForF16 = std::optional(dnnl::cpu_isa::avx512_core_fp16);

template <typename Primitive, typename... Arguments>
dnnl::primitive_desc ask_on(const dnnl::engine& on, const dnnl::primitive_attr& attr, const Arguments&... arguments) {
  return typename Primitive::primitive_desc(on, arguments..., attr, true);
}
inline dnnl::primitive_desc ask_eltwise(const Eltwise& how, const Descriptor& data) {
  return ask_on<dnnl::eltwise_forward>(engine(), attributes(), kInference, how.algorithm, data, data, how.alpha,
                                       how.beta);
}
inline dnnl::primitive_desc ask_layer_norm(const Descriptor& data, float epsilon, dnnl::normalization_flags flags) {
  return ask_on<dnnl::layer_normalization_forward>(engine(), attributes(), kInference, data, data, epsilon, flags);
}
inline void append(dnnl::post_ops& epilogue, const Eltwise& how) {
  epilogue.append_eltwise(how.algorithm, how.alpha, how.beta);
}
#else
using Pooling = dnnl::pooling_v2_forward;
using Softmax = dnnl::softmax_v2_forward;
inline constexpr std::optional<dnnl::cpu_isa> kIsaForF16;

template <typename Primitive, typename... Arguments>
dnnl::primitive_desc ask_on(const dnnl::engine& on, const dnnl::primitive_attr& attr, const Arguments&... arguments) {
  return typename Primitive::primitive_desc(typename Primitive::desc(arguments...), attr, on, true);
}
inline dnnl::primitive_desc ask_eltwise(const Eltwise& how, const Descriptor& data) {
  return ask_on<dnnl::eltwise_forward>(engine(), attributes(), kInference, how.algorithm, data, how.alpha, how.beta);
}
inline dnnl::primitive_desc ask_layer_norm(const Descriptor& data, float epsilon, dnnl::normalization_flags flags) {
  return ask_on<dnnl::layer_normalization_forward>(engine(), attributes(), kInference, data, epsilon, flags);
}
inline void append(dnnl::post_ops& epilogue, const Eltwise& how) {
  epilogue.append_eltwise(1, how.algorithm, how.alpha, how.beta);
}
#endif

template <typename Primitive, typename... Arguments>
dnnl::primitive_desc ask(const dnnl::primitive_attr& attr, const Arguments&... arguments) {
  return ask_on<Primitive>(engine(), attr, arguments...);
}

dnnl::primitive_desc ask_pooling(const nn::Pool& pool, const Descriptor& from, const Descriptor& to);
dnnl::primitive_desc ask_softmax(const Descriptor& rows, bool logarithm);
dnnl::primitive_desc ask_matmul(const Descriptor& a, const Descriptor& b, const Descriptor& bias,
                                const Descriptor& result, const dnnl::post_ops& epilogue = {});
dnnl::primitive_desc ask_convolution(const nn::Conv& conv, const Descriptor& data, const Descriptor& weights,
                                     const Descriptor& bias, const Descriptor& result,
                                     const dnnl::post_ops& epilogue = {});

}  // namespace triroute::onednn
