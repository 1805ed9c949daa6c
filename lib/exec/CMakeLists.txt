triroute_layer(exec USES cost plan)
