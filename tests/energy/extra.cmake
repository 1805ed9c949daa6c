# The end-to-end tests find these beside the binary too.
set(stubs ${PROJECT_BINARY_DIR}/tests/stubs)
add_library(stub_nvml MODULE ${CMAKE_CURRENT_LIST_DIR}/stubs/nvml.cpp)
add_library(stub_cards MODULE ${CMAKE_CURRENT_LIST_DIR}/stubs/cards.cpp)
target_link_libraries(stub_cards PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(stub_nvml PROPERTIES OUTPUT_NAME nvidia-ml SUFFIX .so.1)
set_target_properties(stub_nvml stub_cards PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${stubs}/energy)
foreach(stub stub_nvml stub_cards)
  target_compile_options(${stub} PRIVATE -fno-sanitize=all)
  target_link_options(${stub} PRIVATE -fno-sanitize=all)
endforeach()

add_executable(nvml_worker ${CMAKE_CURRENT_LIST_DIR}/stubs/worker.cpp)
target_link_libraries(nvml_worker PRIVATE triroute_energy)
target_compile_definitions(test_energy PRIVATE NVML_WORKER="$<TARGET_FILE:nvml_worker>" STUB_FOLDER="${stubs}/energy")
add_dependencies(test_energy nvml_worker stub_nvml stub_cards)

add_executable(nvml_energy ${CMAKE_CURRENT_LIST_DIR}/peers/nvml_energy.cpp)
target_link_libraries(nvml_energy PRIVATE ${CMAKE_DL_LIBS})
