triroute_layer(backends/cublas FLAT USES backends/worker)

# The worker needs only the toolkit's headers: it loads the libraries when it starts. Tests run it on stubs of those.
option(TRIROUTE_CUBLAS "Build the cuBLAS worker along with the binary" OFF)
if(TRIROUTE_CUBLAS OR TRIROUTE_TESTS)
  find_path(CUDA_HEADERS cublas_v2.h HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda /opt/cuda PATH_SUFFIXES include)
endif()
if(CUDA_HEADERS)
  get_filename_component(toolkit ${CUDA_HEADERS} DIRECTORY)
  triroute_worker(cublas "${toolkit}/lib64;${toolkit}/lib")
  target_include_directories(triroute-cublas SYSTEM PRIVATE ${CUDA_HEADERS})
  target_link_libraries(triroute-cublas PRIVATE ${CMAKE_DL_LIBS})
endif()
