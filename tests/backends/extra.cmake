target_compile_definitions(test_backends PRIVATE TRIROUTE_BINARY="$<TARGET_FILE:triroute>")
add_dependencies(test_backends triroute)

# What scripts/gpu-check bundles.
set(programs triroute test_backends test_backends_opencl)
foreach(optional triroute-cublas nvml_energy)
  if(TARGET ${optional})
    list(APPEND programs ${optional})
  endif()
endforeach()
add_custom_target(gpu_check_programs ALL DEPENDS ${programs})
list(TRANSFORM programs REPLACE "(.+)" "$<TARGET_FILE:\\1>\n")
string(JOIN "" paths ${programs})
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/gpu_check_programs.txt CONTENT "${paths}")
