#include "backends/opencl/api.hpp"

#include <algorithm>
#include <thread>

#include "core/clock.hpp"

namespace triroute::opencl {
namespace {

std::string status_name(cl_int status) {
#define NAMED(code) {code, #code}
  static constexpr std::pair<cl_int, std::string_view> kNames[] = {
      NAMED(CL_DEVICE_NOT_FOUND),
      NAMED(CL_DEVICE_NOT_AVAILABLE),
      NAMED(CL_COMPILER_NOT_AVAILABLE),
      NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE),
      NAMED(CL_OUT_OF_RESOURCES),
      NAMED(CL_OUT_OF_HOST_MEMORY),
      NAMED(CL_PROFILING_INFO_NOT_AVAILABLE),
      NAMED(CL_MEM_COPY_OVERLAP),
      NAMED(CL_BUILD_PROGRAM_FAILURE),
      NAMED(CL_MAP_FAILURE),
      NAMED(CL_MISALIGNED_SUB_BUFFER_OFFSET),
      NAMED(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
      NAMED(CL_KERNEL_ARG_INFO_NOT_AVAILABLE),
      NAMED(CL_INVALID_VALUE),
      NAMED(CL_INVALID_DEVICE_TYPE),
      NAMED(CL_INVALID_PLATFORM),
      NAMED(CL_INVALID_DEVICE),
      NAMED(CL_INVALID_CONTEXT),
      NAMED(CL_INVALID_QUEUE_PROPERTIES),
      NAMED(CL_INVALID_COMMAND_QUEUE),
      NAMED(CL_INVALID_HOST_PTR),
      NAMED(CL_INVALID_MEM_OBJECT),
      NAMED(CL_INVALID_BINARY),
      NAMED(CL_INVALID_BUILD_OPTIONS),
      NAMED(CL_INVALID_PROGRAM),
      NAMED(CL_INVALID_PROGRAM_EXECUTABLE),
      NAMED(CL_INVALID_KERNEL_NAME),
      NAMED(CL_INVALID_KERNEL_DEFINITION),
      NAMED(CL_INVALID_KERNEL),
      NAMED(CL_INVALID_ARG_INDEX),
      NAMED(CL_INVALID_ARG_VALUE),
      NAMED(CL_INVALID_ARG_SIZE),
      NAMED(CL_INVALID_KERNEL_ARGS),
      NAMED(CL_INVALID_WORK_DIMENSION),
      NAMED(CL_INVALID_WORK_GROUP_SIZE),
      NAMED(CL_INVALID_WORK_ITEM_SIZE),
      NAMED(CL_INVALID_GLOBAL_OFFSET),
      NAMED(CL_INVALID_EVENT_WAIT_LIST),
      NAMED(CL_INVALID_EVENT),
      NAMED(CL_INVALID_OPERATION),
      NAMED(CL_INVALID_BUFFER_SIZE),
      NAMED(CL_INVALID_GLOBAL_WORK_SIZE),
      NAMED(CL_INVALID_PROPERTY),
      NAMED(CL_PLATFORM_NOT_FOUND_KHR),
  };
#undef NAMED
  for (const auto& [code, name] : kNames) {
    if (code == status) return std::string(name);
  }
  return fmt::format("status {}", status);
}

}  // namespace

std::string describe(const cl::Error& error) {
  return fmt::format("{} failed with {}", error.what(), status_name(error.err()));
}

void await(const cl::CommandQueue& queue, const cl::Event& event) {
  // A nap is a small share of the wait so far, so the end is never noticed much later than it came.
  constexpr double kNapShare = 1.0 / 32;
  constexpr double kLongestNap = 0.002;
  queue.flush();
  const double start = steady_seconds();
  const auto status = [&] { return event.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>(); };
  // On the CPU, waking to look would only take a core from the kernel.
  while (status() > CL_COMPLETE && !is_cpu(queue.getInfo<CL_QUEUE_DEVICE>())) {
    const double nap = std::clamp((steady_seconds() - start) * kNapShare, 1e-6, kLongestNap);
    std::this_thread::sleep_for(std::chrono::duration<double>(nap));
  }
  if (status() < 0) throw cl::Error(status(), "a queued command");
  event.wait();  // only this makes the command's writes visible
}

double seconds_between(const cl::Event& first, const cl::Event& last) {
  const cl_ulong start = first.getProfilingInfo<CL_PROFILING_COMMAND_START>();
  return (std::max(last.getProfilingInfo<CL_PROFILING_COMMAND_END>(), start) - start) * 1e-9;
}

}  // namespace triroute::opencl
