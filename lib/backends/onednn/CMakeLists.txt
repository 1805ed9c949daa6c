find_package(dnnl CONFIG REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
triroute_layer(backends/onednn USES device LINKS DNNL::dnnl OpenMP::OpenMP_CXX)
set_source_files_properties(avx512/exponentials.cpp avx512/fixed_point.cpp avx512/floating_point.cpp
  PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=fast")
set_source_files_properties(winograd_tiles.cpp PROPERTIES COMPILE_OPTIONS "-O3;-ffp-contract=fast;-fno-trapping-math")
