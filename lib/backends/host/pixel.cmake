# The pixel kernels are ten times slower without -O3, and contraction would change their bytes.
set_source_files_properties(pixel_kernels.cpp PROPERTIES
  COMPILE_OPTIONS "-O3;-fno-math-errno;-fno-trapping-math;-ffp-contract=off;-fopenmp-simd")

# Builds the kernels once more, as SYMBOL, for an instruction set that is chosen at run time.
function(triroute_pixel_kernels symbol name)
  add_library(triroute_${symbol} OBJECT pixel_kernels.cpp)
  target_compile_definitions(triroute_${symbol} PRIVATE KERNELS_SYMBOL=${symbol} KERNELS_NAME="${name}")
  target_compile_options(triroute_${symbol} PRIVATE ${ARGN})
  target_include_directories(triroute_${symbol} PRIVATE
    $<TARGET_PROPERTY:triroute_backends_host,INCLUDE_DIRECTORIES>)
  target_sources(triroute_backends_host PRIVATE $<TARGET_OBJECTS:triroute_${symbol}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  triroute_pixel_kernels(kV3Kernels x86-64-v3 -march=x86-64-v3)
  triroute_pixel_kernels(kV4Kernels x86-64-v4 -march=x86-64-v4 -mprefer-vector-width=256)
  triroute_pixel_kernels(kVbmiKernels x86-64-v4+vbmi -march=x86-64-v4 -mavx512vbmi -mprefer-vector-width=512)
endif()
