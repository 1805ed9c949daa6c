triroute_layer(backends/worker USES device manifest)
