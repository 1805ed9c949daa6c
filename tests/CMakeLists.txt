find_package(Catch2 REQUIRED)

# Catch2 2 is a header whose main() has to be compiled once; Catch2 3 ships it as a library.
add_library(triroute_test_support STATIC support/catch_main.cpp)
target_include_directories(triroute_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(triroute_test_support PUBLIC
  $<IF:$<VERSION_LESS:${Catch2_VERSION},3>,Catch2::Catch2,Catch2::Catch2WithMain>)
target_compile_definitions(triroute_test_support PUBLIC TRIROUTE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Tests spend their time in the libraries; optimising them only slows the build.
target_compile_options(triroute_test_support PUBLIC -O0)

# One executable for each folder of lib/ that has a folder of tests.
foreach(folder core io work manifest device cost plan energy
        backends/host backends/onednn backends/worker backends/opencl backends/openvino backends/cublas
        backends/sim backends exec report pipeline)
  string(REPLACE "/" "_" name ${folder})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(sources)
    add_executable(test_${name} ${sources})
    target_link_libraries(test_${name} PRIVATE triroute_${name} triroute_test_support)
    add_test(NAME ${name} COMMAND test_${name})
    include(${folder}/extra.cmake OPTIONAL)
  endif()
endforeach()

if(TARGET triroute-openvino)
  add_subdirectory(backends/openvino/stub)
endif()
add_subdirectory(fuzz)
