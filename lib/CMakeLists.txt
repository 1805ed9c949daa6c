# In dependency order: a folder uses only folders above it.
foreach(folder core io work manifest device cost plan energy
        backends/host backends/onednn backends/opencl backends/worker backends/sim backends
        exec report pipeline)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
