#include "backends/onednn/matmul/multiplier.hpp"

#include <cstring>

#include "backends/onednn/matmul/blas.hpp"
#include "work/matmul_elements.hpp"

namespace triroute::onednn {
namespace {

Descriptor matrices(Shape batch, std::int64_t rows, std::int64_t columns, bool transposed, DataType type) {
  batch.insert(batch.end(), {transposed ? columns : rows, transposed ? rows : columns});
  nn::Axes axes = nn::all_axes(batch.size());
  if (transposed) std::swap(axes[axes.size() - 2], axes.back());
  return describe(nn::Layout::row_major(batch).transposed(axes), type);
}

}  // namespace

Multiplier::Multiplier(const MatmulWork& work, const TensorType& a, const TensorType& b, Product product,
                       Precision precision, int threads)
    : work_(work),
      product_(std::move(product)),
      precision_(precision),
      threads_(threads),
      emulated_((precision == Precision::bf16 || precision == Precision::f16) && !is_native(precision)) {
  // oneDNN has no unsigned b, and saturates sums of bytes without VNNI; in f64 they are exact.
  const bool bytes = precision == Precision::i8;
  if (precision == Precision::f64 || (bytes && (b.dtype == DType::u8 || !is_native(precision)))) return;
  if (product_.depth == 0 || element_count(product_.result.shape) == 0) return;
  Product shape = product_;
  if (element_count(shape.batch_b) == 1 && (!shape.transpose_a || element_count(shape.batch) == 1)) {
    shape.rows *= element_count(shape.batch);
    shape.batch = shape.batch_a = shape.batch_b = {};
  }
  const DataType type = emulated_ ? DataType::f32 : data_type(precision);
  plain_b_ = matrices(shape.batch_b, shape.depth, shape.columns, shape.transpose_b, type);
  description_ =
      ask_matmul(matrices(shape.batch_a, shape.rows, shape.depth, shape.transpose_a, bytes ? data_type(a.dtype) : type),
                 work.shared_b && shape.batch.empty() ? any_layout({shape.depth, shape.columns}, type) : plain_b_, {},
                 matrices(shape.batch, shape.rows, shape.columns, false, bytes ? DataType::s32 : DataType::f32));
}

std::string Multiplier::implementation() const {
  if (needs_blas()) return "openblas:dgemm";
  return description_.impl_info_str() + (emulated_ ? fmt::format(" on {} held in f32", name_of(precision_)) : "");
}

Tensor Multiplier::stored(const Tensor& operand) const {
  if (needs_blas()) return converted(operand, DType::f64);
  if (precision_ == Precision::i8 || (precision_ == Precision::f16 && !emulated_ && operand.dtype == DType::f16))
    return operand;
  Tensor wide = converted(operand, DType::f32);
  if (precision_ == Precision::f32 || (precision_ == Precision::f16 && operand.dtype == DType::f16)) return wide;
  if (emulated_) return rounded(wide, precision_);
  return precision_ == Precision::bf16 ? as_bf16(wide) : converted(wide, DType::f16);
}

void Multiplier::set_up(const Tensor& a, const Tensor& b, WeightStore& store) {
  if (work_.shared_a) shared_a_ = stored(a);
  if (work_.shared_b) shared_b_ = stored(b);
  if (needs_blas()) return;
  primitive_ = dnnl::primitive(description_);
  stream_ = dnnl::stream(engine());
  const auto descriptor = [&](int role) { return description_.query_md(dnnl::query::exec_arg_md, role); };
  for (const int role : {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST})
    arguments_[role] = dnnl::memory(descriptor(role), engine(), DNNL_MEMORY_NONE);
  arguments_[DNNL_ARG_SCRATCHPAD] = dnnl::memory(description_.scratchpad_desc(), engine());
  if (descriptor(DNNL_ARG_WEIGHTS) == plain_b_) return;
  packed_b_ = store.packed(shared_b_->bytes, plain_b_, descriptor(DNNL_ARG_WEIGHTS));
  arguments_[DNNL_ARG_WEIGHTS] = packed_b_->memory;
  shared_b_ = Tensor();
}

Tensor Multiplier::multiply(const Tensor& a, const Tensor& b) {
  const Tensor left = shared_a_ ? *shared_a_ : stored(a);
  const Tensor right = shared_b_ ? *shared_b_ : stored(b);
  const Tensor result = Tensor::allocate(needs_blas()                  ? DType::f64
                                         : precision_ == Precision::i8 ? DType::i32
                                                                       : DType::f32,
                                         product_.result.shape);
  if (product_.depth == 0 || result.bytes.empty()) {
    std::memset(result.bytes.data(), 0, result.bytes.size());
  } else if (needs_blas()) {
    multiply_with_blas(product_, left, right, result, threads_);
  } else {
    arguments_[DNNL_ARG_SRC].set_data_handle(left.bytes.data());
    if (!packed_b_) arguments_[DNNL_ARG_WEIGHTS].set_data_handle(right.bytes.data());
    arguments_[DNNL_ARG_DST].set_data_handle(result.bytes.data());
    primitive_.execute(stream_, arguments_);
    stream_.wait();
  }
  return converted(result, product_.result.dtype);
}

}  // namespace triroute::onednn
