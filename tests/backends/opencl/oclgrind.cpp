// Oclgrind keeps its record of a buffer's initialised bytes after the buffer is released, and applies it to the next
// one made, which gives false findings and hides true ones. So under it, these tests release no buffer.
#include <dlfcn.h>

#include <cstdlib>

#include "backends/opencl/api.hpp"

extern "C" cl_int clReleaseMemObject(cl_mem memobj) {
  static const auto release = reinterpret_cast<decltype(&clReleaseMemObject)>(dlsym(RTLD_NEXT, "clReleaseMemObject"));
  return std::getenv("OCLGRIND_UNINITIALIZED") != nullptr ? CL_SUCCESS : release(memobj);
}
