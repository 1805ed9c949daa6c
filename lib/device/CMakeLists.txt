triroute_layer(device USES work)
