# In dependency order: a folder uses only folders above it.
foreach(folder core io work manifest device cost plan
        backends/host backends/onednn backends/worker backends/opencl backends/openvino backends/cublas
        backends/sim backends energy exec report pipeline)
  add_subdirectory(${folder})
endforeach()
