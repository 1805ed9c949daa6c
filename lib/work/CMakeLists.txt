triroute_layer(work USES io)
# For pixel_math.h, which the host shares with the kernels.
target_include_directories(triroute_work PUBLIC ${PROJECT_SOURCE_DIR}/opencl)
set_source_files_properties(pixel_stages.cpp pixel_weights.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)

# Only ONNX's message classes: its checker and shape inference lag behind the models that exporters write.
find_package(Protobuf REQUIRED)
find_library(ONNX_PROTO_LIBRARY onnx_proto REQUIRED)
target_link_libraries(triroute_work PRIVATE ${ONNX_PROTO_LIBRARY} protobuf::libprotobuf)
set_source_files_properties(onnx/loader.cpp PROPERTIES COMPILE_DEFINITIONS "ONNX_NAMESPACE=onnx;ONNX_ML=1")
set_source_files_properties(onnx/evaluate_map.cpp onnx/elements.cpp PROPERTIES COMPILE_OPTIONS
  "-O3;-fwrapv;-fno-math-errno;-fno-trapping-math;-ffp-contract=off")
set_source_files_properties(onnx/evaluate.cpp PROPERTIES COMPILE_OPTIONS "-fwrapv;-fno-trapping-math")
set_source_files_properties(tolerance.cpp source.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
set_source_files_properties(matmul_elements.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")
