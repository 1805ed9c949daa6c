triroute_layer(cost USES device manifest)
