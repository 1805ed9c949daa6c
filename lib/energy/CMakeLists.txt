triroute_layer(energy USES device manifest)
