# Only CLBlast's header: the worker loads the library when it first needs it.
find_path(CLBLAST_INCLUDE_DIR clblast_c.h REQUIRED)
target_include_directories(triroute_backends_opencl SYSTEM PRIVATE ${CLBLAST_INCLUDE_DIR})

find_package(dnnl CONFIG REQUIRED)
target_link_libraries(triroute_backends_opencl PRIVATE triroute_backends_onednn DNNL::dnnl)
