triroute_layer(backends/sim USES cost)
