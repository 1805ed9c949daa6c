triroute_layer(backends/worker USES device manifest)
triroute_embed(triroute_backends_worker protocol_text ${CMAKE_CURRENT_SOURCE_DIR}/protocol.hpp)
triroute_embed(triroute_backends_worker work_order_text ${CMAKE_CURRENT_SOURCE_DIR}/work_order.hpp)

# triroute_worker(RUNTIME LIBRARY-FOLDER)
# Builds worker/*.cpp of the calling folder as the optional executable triroute-RUNTIME, beside the binary.
function(triroute_worker runtime library_folder)
  file(GLOB sources CONFIGURE_DEPENDS worker/*.cpp)
  add_executable(triroute-${runtime} ${sources})
  target_link_libraries(triroute-${runtime} PRIVATE triroute_backends_${runtime})
  target_link_options(triroute-${runtime} PRIVATE -Wl,--as-needed -Wl,--enable-new-dtags)
  set_target_properties(triroute-${runtime} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    BUILD_RPATH "${library_folder}" INSTALL_RPATH "${library_folder}")
  install(TARGETS triroute-${runtime} DESTINATION libexec/triroute OPTIONAL)
endfunction()
