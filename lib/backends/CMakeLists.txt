triroute_layer(backends FLAT USES backends/host backends/onednn backends/opencl backends/openvino backends/cublas
  backends/sim)
