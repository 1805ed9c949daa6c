#include "backends/cublas/worker/api.hpp"

#include <dlfcn.h>

#include <algorithm>

namespace triroute::cublas {
namespace {

constexpr int kOldestCublas = 11;
constexpr int kNewestCublas = 13;

void* driver_library = nullptr;
void* cublas_library = nullptr;

[[noreturn]] void fail(const char* call, const char* status, bool out_of_memory) {
  if (out_of_memory) throw OutOfMemory("{} failed with {}; see what else is using the card's memory", call, status);
  throw Error("{} failed with {}", call, status);
}

}  // namespace

bool load_driver() {
  driver_library = dlopen("libcuda.so.1", RTLD_NOW);
  return driver_library != nullptr;
}

void load_cublas() {
  int version = 0;
  CUDA_CALL(cuDriverGetVersion, &version);
  const int newest = std::min(version / 1000, kNewestCublas);
  for (int major = newest; major >= kOldestCublas && cublas_library == nullptr; --major)
    cublas_library = dlopen(fmt::format("libcublas.so.{}", major).c_str(), RTLD_NOW);
  if (cublas_library == nullptr)
    throw Error("the driver runs CUDA {}, and no libcublas.so.N with N from {} to that can be loaded", newest,
                kOldestCublas);
}

void* entry_point(const char* symbol, const char* name) {
  const bool of_cublas = std::string_view(name).starts_with("cublas");
  for (const char* spelling : {symbol, name}) {
    if (void* const found = dlsym(of_cublas ? cublas_library : driver_library, spelling)) return found;
  }
  throw Error("{} is too old to have {}", of_cublas ? "cuBLAS" : "NVIDIA's driver", name);
}

void check(CUresult status, const char* call) {
  if (status == CUDA_SUCCESS) return;
  const char* name = nullptr;
  CUDA_FUNCTION(cuGetErrorName)(status, &name);
  fail(call, name != nullptr ? name : std::to_string(status).c_str(), status == CUDA_ERROR_OUT_OF_MEMORY);
}

void check(cublasStatus_t status, const char* call) {
  if (status != CUBLAS_STATUS_SUCCESS)
    fail(call, CUDA_FUNCTION(cublasGetStatusName)(status), status == CUBLAS_STATUS_ALLOC_FAILED);
}

}  // namespace triroute::cublas
