triroute_layer(backends/openvino FLAT USES backends/worker)

# scripts/build-worker sets OpenVINO_DIR.
if(OpenVINO_DIR)
  find_package(OpenVINO CONFIG QUIET COMPONENTS Runtime ONNX)
endif()
if(OpenVINO_FOUND)
  get_target_property(library openvino::runtime LOCATION)
  get_filename_component(library_folder ${library} DIRECTORY)
  triroute_worker(openvino ${library_folder})
  target_link_libraries(triroute-openvino PRIVATE openvino::runtime openvino::frontend::onnx)
endif()
