find_package(OpenVINO CONFIG REQUIRED COMPONENTS Runtime)
add_library(npu_stub MODULE npu.cpp)
target_link_libraries(npu_stub PRIVATE openvino::runtime ${CMAKE_DL_LIBS})
# Its functions are told apart by their return addresses, so none may be split, cloned or end in a jump.
target_compile_options(npu_stub PRIVATE -O0)
set_target_properties(npu_stub PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
