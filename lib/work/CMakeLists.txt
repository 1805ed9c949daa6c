triroute_layer(work USES io)
