triroute_layer(energy USES cost LINKS triroute_backends_worker ${CMAKE_DL_LIBS})
