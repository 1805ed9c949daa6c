triroute_layer(work USES io)
# For pixel_math.h, which the host shares with the kernels.
target_include_directories(triroute_work PUBLIC ${PROJECT_SOURCE_DIR}/opencl)
set_source_files_properties(pixel_stages.cpp pixel_weights.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
