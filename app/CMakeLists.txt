find_package(CLI11 REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(triroute ${sources})
# One unit however many files there are, since each that includes CLI11 adds a quarter of a minute to the build.
set_target_properties(triroute PROPERTIES UNITY_BUILD_BATCH_SIZE 0 RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
triroute_embed(triroute manual_text ${CMAKE_CURRENT_SOURCE_DIR}/triroute.1.in)
target_compile_definitions(triroute PRIVATE TRIROUTE_VERSION="${PROJECT_VERSION}")
target_link_libraries(triroute PRIVATE triroute_pipeline CLI11::CLI11)
target_link_options(triroute PRIVATE -Wl,--as-needed)

# The binary prints its own man page and schemas, for installing.
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  message(WARNING "Without CMAKE_CROSSCOMPILING_EMULATOR, neither the man page nor the schemas can be installed")
else()
  set(printed ${CMAKE_CURRENT_BINARY_DIR}/printed)
  set(TRIROUTE_PRINTED ${printed} PARENT_SCOPE)
  add_custom_command(TARGET triroute POST_BUILD VERBATIM
    COMMAND ${CMAKE_COMMAND} -E make_directory ${printed}/schemas
    COMMAND triroute --manual-page > ${printed}/triroute.1
    COMMAND gzip -9nf ${printed}/triroute.1)
  foreach(kind manifest machine fixture report)
    add_custom_command(TARGET triroute POST_BUILD VERBATIM
      COMMAND triroute schema ${kind} > ${printed}/schemas/${kind}.schema.json)
  endforeach()
endif()

# A worker that was asked for is kept in step with the binary.
if(TARGET triroute-openvino)
  add_dependencies(triroute triroute-openvino)
endif()
if(TRIROUTE_CUBLAS AND TARGET triroute-cublas)
  add_dependencies(triroute triroute-cublas)
endif()
