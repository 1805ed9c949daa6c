cmake_minimum_required(VERSION 3.22)
project(triroute VERSION 0.2.0 LANGUAGES C CXX DESCRIPTION "batch dispatcher for CPU, GPU and NPU")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
# Folders with hot loops ask for -O3 themselves; elsewhere it only slows the build.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
# Build types for scripts/test --full and scripts/fuzz.
set(CMAKE_CXX_FLAGS_SANITIZED "-O0 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all")
set(CMAKE_CXX_FLAGS_THREADS "-O1 -g1 -fsanitize=thread")
set(CMAKE_CXX_FLAGS_FUZZ "-O1 -g1 -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all")

option(TRIROUTE_TESTS "Build the tests" OFF)
option(TRIROUTE_WERROR "Treat compiler warnings as errors" OFF)
# Most of a file's compile time goes on library headers, which a unit of several files parses once.
option(CMAKE_UNITY_BUILD "Compile several files as one unit" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 12)

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${TRIROUTE_WERROR}>:-Werror>)
# GCC 12 sees overlapping copies and bad frees inside std::string and std::vector that cannot happen.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict> $<$<CXX_COMPILER_ID:GNU>:-Wno-free-nonheap-object>)
# Clang warns of a `simd` loop that it does not vectorise, which is no fault.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
# On Arm, GCC notes how GCC 9 passed arguments, and GCC 12 knows half precision in C++ only by its older name.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64 AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  add_compile_options(-Wno-psabi)
  add_compile_definitions($<$<VERSION_LESS:$<CXX_COMPILER_VERSION>,13>:_Float16=__fp16>)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)

include(cmake/Layers.cmake)
add_subdirectory(lib)
add_subdirectory(app)
if(TRIROUTE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
include(cmake/Install.cmake)

# Peers for scripts/bench.
find_package(dnnl CONFIG REQUIRED)
add_executable(bare_matmul EXCLUDE_FROM_ALL tests/peers/bare_matmul.cpp)
target_link_libraries(bare_matmul PRIVATE triroute_backends_onednn DNNL::dnnl)
find_package(OpenCL REQUIRED)
add_executable(bare_opencl EXCLUDE_FROM_ALL tests/peers/bare_opencl.cpp)
target_link_libraries(bare_opencl PRIVATE OpenCL::OpenCL)
