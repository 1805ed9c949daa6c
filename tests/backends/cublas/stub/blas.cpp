#include <cublas_v2.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <thread>

#include "stub.hpp"

struct cublasContext {
  CUstream stream = nullptr;
};

namespace {

template <typename Value>
Value load(const void* from) {
  Value value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

int size_of(cudaDataType type) {
  return type == CUDA_R_64F ? 8 : type == CUDA_R_8I ? 1 : type == CUDA_R_16F || type == CUDA_R_16BF ? 2 : 4;
}

double read(const void* from, cudaDataType type, bool as_tf32 = false) {
  if (type == CUDA_R_64F) return load<double>(from);
  if (type == CUDA_R_8I) return load<std::int8_t>(from);
  if (type == CUDA_R_32I) return load<std::int32_t>(from);
  if (type == CUDA_R_16F) return load<_Float16>(from);
  if (type == CUDA_R_16BF) return std::bit_cast<float>(std::uint32_t{load<std::uint16_t>(from)} << 16U);
  return as_tf32 ? std::bit_cast<float>((load<std::uint32_t>(from) + 0x1000U) & ~0x1FFFU) : load<float>(from);
}

void write(std::byte* to, cudaDataType type, double value) {
  const auto store = [to](auto element) { std::memcpy(to, &element, sizeof element); };
  if (type == CUDA_R_64F) store(value);
  if (type == CUDA_R_32F) store(static_cast<float>(value));
  if (type == CUDA_R_32I) store(static_cast<std::int32_t>(static_cast<std::int64_t>(value)));
}

/// `rows` by `columns` once `operation` is applied, and stored column by column.
struct Operand {
  const void* address;
  cudaDataType type;
  cublasOperation_t operation;
  long long rows, columns, leading, stride;
  std::byte* data = nullptr;

  bool locate(int count) {
    const auto [height, width] = operation == CUBLAS_OP_N ? std::pair(rows, columns) : std::pair(columns, rows);
    const auto start = reinterpret_cast<CUdeviceptr>(address);
    data = stub::on_card(start, ((count - 1) * stride + (width - 1) * leading + height) * size_of(type));
    return data != nullptr && leading >= height && stride >= 0 &&
           start % std::max(size_of(type), type == CUDA_R_8I ? 4 : 1) == 0;
  }

  std::byte* at(long long matrix, long long row, long long column) const {
    return data + (matrix * stride + (operation == CUBLAS_OP_N ? column * leading + row : row * leading + column)) *
                      size_of(type);
  }
};

/// Its name, or nothing where cuBLAS documents no such combination on this card.
const char* arithmetic_of(const Operand& a, const Operand& b, const Operand& c, cublasComputeType_t compute) {
  const int capability = stub::current_card()->capability;
  const auto is = [&](cudaDataType factors, cudaDataType result, cublasComputeType_t sums) {
    return a.type == factors && b.type == factors && c.type == result && compute == sums;
  };
  if (is(CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_64F)) return "f64";
  if (is(CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F)) return "f32";
  if (is(CUDA_R_16F, CUDA_R_32F, CUBLAS_COMPUTE_32F)) return "f16";
  if (is(CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32) && capability >= 80) return "tf32";
  if (is(CUDA_R_16BF, CUDA_R_32F, CUBLAS_COMPUTE_32F) && capability >= 80) return "bf16";
  // What the tensor cores' integer kernels ask for.
  const bool regular = a.operation == CUBLAS_OP_T && b.operation == CUBLAS_OP_N &&
                       (a.leading | b.leading | c.leading | a.stride | b.stride | a.rows | a.columns) % 4 == 0;
  return is(CUDA_R_8I, CUDA_R_32I, CUBLAS_COMPUTE_32I) && regular ? "i8" : nullptr;
}

void multiply(const Operand& a, const Operand& b, const Operand& c, long long matrix, double alpha, double beta,
              bool as_tf32) {
  const long long depth = a.columns;
  std::vector<double> left(a.rows * depth), right(depth);
  for (long long i = 0; i < std::ssize(left); ++i) left[i] = read(a.at(matrix, i / depth, i % depth), a.type, as_tf32);
  for (long long column = 0; column < c.columns; ++column) {
    for (long long i = 0; i < depth; ++i) right[i] = read(b.at(matrix, i, column), b.type, as_tf32);
    for (long long row = 0; row < c.rows; ++row) {
      double sum = 0;
      for (long long i = 0; i < depth; ++i) sum += left[row * depth + i] * right[i];
      std::byte* const out = c.at(matrix, row, column);
      write(out, c.type, alpha * sum + (beta == 0 ? 0 : beta * read(out, c.type)));
    }
  }
}

bool is_lost(CUcontext card) {
  static std::mutex turn;
  const std::lock_guard lock(turn);
  if (card->products_left == 0) return true;
  --card->products_left;
  return false;
}

}  // namespace

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGetProperty(libraryPropertyType type, int* value) {
  *value = type == MAJOR_VERSION ? 12 : 0;
  return CUBLAS_STATUS_SUCCESS;
}

const char* cublasGetStatusName(cublasStatus_t status) {
  return status == CUBLAS_STATUS_NOT_SUPPORTED ? "CUBLAS_STATUS_NOT_SUPPORTED" : "CUBLAS_STATUS_INVALID_VALUE";
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb,
                                          int m, int n, int k, const void* alpha, const void* A, cudaDataType Atype,
                                          int lda, long long strideA, const void* B, cudaDataType Btype, int ldb,
                                          long long strideB, const void* beta, void* C, cudaDataType Ctype, int ldc,
                                          long long strideC, int batchCount, cublasComputeType_t computeType,
                                          cublasGemmAlgo_t /*algo*/) {
  Operand a{A, Atype, transa, m, k, lda, strideA};
  Operand b{B, Btype, transb, k, n, ldb, strideB};
  Operand c{C, Ctype, CUBLAS_OP_N, m, n, ldc, strideC};
  CUstream stream = handle->stream;
  if (stub::current_card() != stream->card || !a.locate(batchCount) || !b.locate(batchCount) || !c.locate(batchCount))
    return CUBLAS_STATUS_INVALID_VALUE;
  const char* arithmetic = arithmetic_of(a, b, c, computeType);
  if (arithmetic == nullptr) return CUBLAS_STATUS_NOT_SUPPORTED;
  stub::log(std::string("gemm ") + arithmetic + ' ' + std::to_string(batchCount));
  stream->queue.emplace_back([=, scale = read(alpha, Ctype), kept = read(beta, Ctype)] {
    if (is_lost(stream->card)) return CUDA_ERROR_LAUNCH_FAILED;
    if (const char* delay = std::getenv("STUB_DELAY"))
      std::this_thread::sleep_for(std::chrono::milliseconds(std::atoi(delay)));
    for (int matrix = 0; matrix < batchCount; ++matrix)
      multiply(a, b, c, matrix, scale, kept, computeType == CUBLAS_COMPUTE_32F_FAST_TF32);
    return CUDA_SUCCESS;
  });
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m, int n,
                            int k, const void* alpha, const void* A, cudaDataType Atype, int lda, const void* B,
                            cudaDataType Btype, int ldb, const void* beta, void* C, cudaDataType Ctype, int ldc,
                            cublasComputeType_t computeType, cublasGemmAlgo_t algo) {
  return cublasGemmStridedBatchedEx(handle, transa, transb, m, n, k, alpha, A, Atype, lda, 0, B, Btype, ldb, 0, beta, C,
                                    Ctype, ldc, 0, 1, computeType, algo);
}
