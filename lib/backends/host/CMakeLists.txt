find_package(OpenMP REQUIRED COMPONENTS CXX)
triroute_layer(backends/host USES device LINKS OpenMP::OpenMP_CXX)
include(pixel.cmake)
