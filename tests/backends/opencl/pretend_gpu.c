// Preloaded, it makes PoCL's devices look like cards with 16 MiB each, so that tests reach the code for GPUs.
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <string.h>

enum { kPciBusInfo = 0x410F, kMostCards = 8 };

static cl_int answer(const void* value, size_t size, void* target, size_t* size_out) {
  if (target) memcpy(target, value, size);
  if (size_out) *size_out = size;
  return CL_SUCCESS;
}

static cl_uint bus_of(cl_device_id device) {
  static cl_device_id seen[kMostCards];
  cl_uint bus = 0;
  while (seen[bus] && seen[bus] != device) ++bus;
  seen[bus] = device;
  return bus + 1;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t size, void* target, size_t* size_out) {
  if (name == CL_DEVICE_TYPE) return answer(&(cl_device_type){CL_DEVICE_TYPE_GPU}, sizeof(cl_ulong), target, size_out);
  if (name == CL_DEVICE_GLOBAL_MEM_SIZE) return answer(&(cl_ulong){16 << 20}, sizeof(cl_ulong), target, size_out);
  if (name == kPciBusInfo) return answer((cl_uint[4]){0, bus_of(device)}, sizeof(cl_uint[4]), target, size_out);
  __typeof__(clGetDeviceInfo)* real = dlsym(RTLD_NEXT, "clGetDeviceInfo");
  return real(device, name, size, target, size_out);
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info name, size_t size, void* target, size_t* size_out) {
  if (name == CL_PLATFORM_NAME) return answer("Pretend", sizeof "Pretend", target, size_out);
  __typeof__(clGetPlatformInfo)* real = dlsym(RTLD_NEXT, "clGetPlatformInfo");
  return real(platform, name, size, target, size_out);
}
