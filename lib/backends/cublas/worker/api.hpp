// NVIDIA's driver and cuBLAS, loaded at run time so that one worker serves whichever versions a machine has.
#pragma once

#include <cublas_v2.h>
#include <cuda.h>

#include "core/error.hpp"

namespace triroute::cublas {

struct OutOfMemory : Error {
  using Error::Error;
};

/// False where there is no NVIDIA driver.
bool load_driver();

/// The newest that the driver can run. Throws Error.
void load_cublas();

/// `symbol` is `name` with the version that the headers give it, which an older driver may lack. Throws Error.
void* entry_point(const char* symbol, const char* name);

/// Throw Error with the call and its symbolic status.
void check(CUresult status, const char* call);
void check(cublasStatus_t status, const char* call);

}  // namespace triroute::cublas

#define TRIROUTE_QUOTED(text) #text

#define TRIROUTE_ENTRY(Type, symbol, name)                                                             \
  ([] {                                                                                                \
    static const auto pointer = reinterpret_cast<Type>(::triroute::cublas::entry_point(symbol, name)); \
    return pointer;                                                                                    \
  }())

/// A function of either library, with the type that its header declares.
#define CUDA_FUNCTION(function) TRIROUTE_ENTRY(decltype(&(function)), TRIROUTE_QUOTED(function), #function)

#define CUDA_CALL(function, ...)                                                                                      \
  ::triroute::cublas::check(TRIROUTE_ENTRY(decltype(&(function)), TRIROUTE_QUOTED(function), #function)(__VA_ARGS__), \
                            #function)
