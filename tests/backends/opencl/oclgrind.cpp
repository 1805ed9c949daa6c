// Oclgrind keeps its record of a buffer's initialised bytes after the buffer is released, and applies it to the next
// one made, which gives false findings and hides true ones. So under it, these tests release no buffer, and no program,
// whose constants are buffers too.
#include <dlfcn.h>

#include <cstdlib>

#include "backends/opencl/api.hpp"

namespace {

template <typename Handle>
cl_int release_unless_tracked(const char* function, Handle handle) {
  if (std::getenv("OCLGRIND_UNINITIALIZED") != nullptr) return CL_SUCCESS;
  return reinterpret_cast<cl_int (*)(Handle)>(dlsym(RTLD_NEXT, function))(handle);
}

}  // namespace

extern "C" cl_int clReleaseMemObject(cl_mem memobj) { return release_unless_tracked(__func__, memobj); }
extern "C" cl_int clReleaseProgram(cl_program program) { return release_unless_tracked(__func__, program); }
