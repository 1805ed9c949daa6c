triroute_layer(backends FLAT USES backends/host backends/onednn backends/opencl backends/sim)
