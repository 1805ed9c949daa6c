find_package(OpenCL REQUIRED)
triroute_layer(backends/opencl USES backends/worker LINKS OpenCL::OpenCL)

# Every file of opencl/ becomes a row of the table in embedded.cpp.
set(kernel_root ${PROJECT_SOURCE_DIR}/opencl)
file(GLOB_RECURSE kernel_files CONFIGURE_DEPENDS RELATIVE ${kernel_root} ${kernel_root}/*.cl ${kernel_root}/*.h)
set(rows "")
foreach(name ${kernel_files})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${kernel_root}/${name})
  file(READ ${kernel_root}/${name} text)
  string(APPEND rows "{\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/opencl/embedded_files.inc @ONLY CONTENT "@rows@")
set_source_files_properties(embedded.cpp PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/generated/opencl)

# A kind of work that needs a library adds it to triroute_backends_opencl in its folder's extra.cmake.
file(GLOB extras CONFIGURE_DEPENDS */extra.cmake)
foreach(extra ${extras})
  include(${extra})
endforeach()
