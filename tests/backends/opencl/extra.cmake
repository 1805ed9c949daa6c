find_package(OpenCL REQUIRED)
target_link_libraries(test_backends_opencl PRIVATE triroute_backends_host triroute_backends_onednn OpenCL::OpenCL)
# These tests load the driver, and PoCL's compiler leaks.
set_tests_properties(backends_opencl PROPERTIES ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
