find_package(dnnl CONFIG REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
triroute_layer(backends/onednn USES device LINKS DNNL::dnnl OpenMP::OpenMP_CXX)
