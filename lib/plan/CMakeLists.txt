triroute_layer(plan USES core)
