#include "backends/cublas/worker/card.hpp"

#include <climits>

namespace triroute::cublas {
namespace {

// The headers overload these two for C++, so the casts choose, and check, the forms that the library exports.
using Gemm = decltype(static_cast<cublasStatus_t (*)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int,
                                                     int, const void*, const void*, cudaDataType, int, const void*,
                                                     cudaDataType, int, const void*, void*, cudaDataType, int,
                                                     cublasComputeType_t, cublasGemmAlgo_t)>(&cublasGemmEx));
using BatchedGemm =
    decltype(static_cast<cublasStatus_t (*)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                                            const void*, const void*, cudaDataType, int, long long, const void*,
                                            cudaDataType, int, long long, const void*, void*, cudaDataType, int,
                                            long long, int, cublasComputeType_t, cublasGemmAlgo_t)>(
        &cublasGemmStridedBatchedEx));

struct Arithmetic {
  cudaDataType factors;
  cudaDataType result;
  cublasComputeType_t sums;
  const void* one;  ///< of the result's type
};

constexpr double kOneF64 = 1;
constexpr float kOneF32 = 1;
constexpr std::int32_t kOneI32 = 1;
constexpr std::uint64_t kZeroOfAnyType = 0;

/// In the order of `Precision`.
constexpr std::array<Arithmetic, 6> kArithmetic{{
    {CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_64F, &kOneF64},
    {CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F, &kOneF32},
    {CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32, &kOneF32},
    {CUDA_R_16BF, CUDA_R_32F, CUBLAS_COMPUTE_32F, &kOneF32},
    {CUDA_R_16F, CUDA_R_32F, CUBLAS_COMPUTE_32F, &kOneF32},
    {CUDA_R_8I, CUDA_R_32I, CUBLAS_COMPUTE_32I, &kOneI32},
}};

void* matrix_at(CUdeviceptr first, const Matrices& matrices, std::int64_t index) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver and cuBLAS spell one address in two ways
  return reinterpret_cast<void*>(first + index * matrices.stride() * matrices.element_size);
}

}  // namespace

DeviceMemory::DeviceMemory(std::size_t size) : size_(size) {
  if (size == 0) return;
  CUcontext context = nullptr;
  CUDA_CALL(cuCtxGetCurrent, &context);
  CUDA_CALL(cuMemAlloc, &address_, size);
  // The last owner may be on a thread that has never used the card.
  owner_ = {nullptr, [context, address = address_](void* /*nothing*/) {
              CUDA_FUNCTION(cuCtxSetCurrent)(context);
              CUDA_FUNCTION(cuMemFree)(address);
            }};
}

Stream::Stream() {
  CUDA_CALL(cuStreamCreate, &stream_, CU_STREAM_NON_BLOCKING);
  for (CUevent& event : marks_) CUDA_CALL(cuEventCreate, &event, CU_EVENT_BLOCKING_SYNC);
  CUDA_CALL(cublasCreate, &handle_);
  CUDA_CALL(cublasSetStream, handle_, stream_);
}

void Stream::reserve(std::size_t size) {
  if (size <= memory_.size()) return;
  release();
  DeviceMemory on_card(size);
  void* pinned = nullptr;
  CUDA_CALL(cuMemAllocHost, &pinned, size);
  staging_ = {{static_cast<std::byte*>(pinned), [](void* data) { CUDA_FUNCTION(cuMemFreeHost)(data); }}, size};
  memory_ = std::move(on_card);
}

void Stream::release() {
  memory_ = {};
  staging_ = {};
}

void Stream::upload(CUdeviceptr to, const std::byte* from, std::size_t size) {
  if (size > 0) CUDA_CALL(cuMemcpyHtoDAsync, to, from, size, stream_);
}

void Stream::download(std::byte* to, CUdeviceptr from, std::size_t size) {
  CUDA_CALL(cuMemcpyDtoHAsync, to, from, size, stream_);
}

void Stream::copy(CUdeviceptr to, CUdeviceptr from, std::size_t size) {
  CUDA_CALL(cuMemcpyDtoDAsync, to, from, size, stream_);
}

// To cuBLAS, which counts by columns, each of our matrices is its transpose, so it is given b before a.
void Stream::multiply(const Arrangement& arrangement, const Launch& launch, std::array<CUdeviceptr, 2> factors,
                      CUdeviceptr result) {
  const Arithmetic& how = kArithmetic[static_cast<int>(arrangement.precision)];
  const auto& [a, b] = arrangement.factors;
  const Product& product = arrangement.product;
  const bool multiplies_padding = arrangement.precision == Precision::i8;
  const int columns = multiplies_padding ? b.padded_lines : product.columns;
  const int depth = multiplies_padding ? a.pitch : product.depth;
  const cublasOperation_t turn_a = a.along_depth ? CUBLAS_OP_N : CUBLAS_OP_T;
  const cublasOperation_t turn_b = b.along_depth ? CUBLAS_OP_T : CUBLAS_OP_N;
  const void* const left = matrix_at(factors[0], a, launch.first[0]);
  const void* const right = matrix_at(factors[1], b, launch.first[1]);
  void* const out = matrix_at(result, arrangement.result, launch.result);

  // Successive matrices of a that meet one b are a single tall matrix.
  const bool stacks = a.along_depth && launch.steps == std::array<std::int64_t, 2>{1, 0};
  if (launch.count == 1 || (stacks && launch.count * product.rows <= INT_MAX)) {
    check(TRIROUTE_ENTRY(Gemm, "cublasGemmEx", "cublasGemmEx")(
              handle_, turn_b, turn_a, columns, launch.count * product.rows, depth, how.one, right, how.factors,
              b.pitch, left, how.factors, a.pitch, &kZeroOfAnyType, out, how.result, arrangement.result.pitch, how.sums,
              CUBLAS_GEMM_DEFAULT),
          "cublasGemmEx");
    return;
  }
  check(TRIROUTE_ENTRY(BatchedGemm, "cublasGemmStridedBatchedEx", "cublasGemmStridedBatchedEx")(
            handle_, turn_b, turn_a, columns, product.rows, depth, how.one, right, how.factors, b.pitch,
            launch.steps[1] * b.stride(), left, how.factors, a.pitch, launch.steps[0] * a.stride(), &kZeroOfAnyType,
            out, how.result, arrangement.result.pitch, arrangement.result.stride(), launch.count, how.sums,
            CUBLAS_GEMM_DEFAULT),
        "cublasGemmStridedBatchedEx");
}

void Stream::mark(int number) { CUDA_CALL(cuEventRecord, marks_.at(number), stream_); }

void Stream::wait(int number) { CUDA_CALL(cuEventSynchronize, marks_.at(number)); }

double Stream::time_of(int number) const {
  float milliseconds = 0;
  CUDA_CALL(cuEventElapsedTime, &milliseconds, marks_.front(), marks_.at(number));
  return milliseconds / 1000.0;
}

Card::Card(CUdevice device) {
  CUDA_CALL(cuDevicePrimaryCtxSetFlags, device, CU_CTX_SCHED_BLOCKING_SYNC);
  CUDA_CALL(cuDevicePrimaryCtxRetain, &context_, device);
  // A first handle loads cuBLAS's kernels, which takes time and some of the memory.
  use([this](Stream& /*stream*/) {
    std::size_t total = 0;
    CUDA_CALL(cuMemGetInfo, &free_memory_, &total);
  });
}

void Card::use(const std::function<void(Stream&)>& task) {
  CUDA_CALL(cuCtxSetCurrent, context_);
  try {
    const std::shared_lock beside_others(in_use_);
    lend_stream(task);
  } catch (const OutOfMemory&) {
    const std::lock_guard alone(in_use_);
    for (const auto& stream : idle_) stream->release();
    lend_stream(task);
  }
}

void Card::lend_stream(const std::function<void(Stream&)>& task) {
  std::unique_lock lock(mutex_);
  if (idle_.empty()) idle_.push_back(std::make_unique<Stream>());
  const auto give_back = [this](Stream* stream) {
    const std::lock_guard again(mutex_);
    idle_.emplace_back(stream);
  };
  const std::unique_ptr<Stream, decltype(give_back)> lent(idle_.back().release(), give_back);
  idle_.pop_back();
  lock.unlock();
  task(*lent);
}

}  // namespace triroute::cublas
