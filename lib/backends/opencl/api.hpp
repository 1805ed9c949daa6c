// The Khronos bindings, held to OpenCL 1.2, which every vendor has. Only code that runs in a worker includes this.
#pragma once

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <string>

#include "core/error.hpp"

namespace triroute::opencl {

/// "clCreateBuffer failed with CL_INVALID_BUFFER_SIZE".
std::string describe(const cl::Error& error);

/// Runs `action`, and turns the failure of an OpenCL call into an Error that names the device.
template <typename Action>
auto on_device(std::string_view name, Action action) {
  try {
    return action();
  } catch (const cl::Error& error) {
    throw Error("OpenCL on {}: {}", name, describe(error));
  }
}

/// A simulator claims to be every type at once, and runs on the CPU.
inline bool is_cpu(const cl::Device& device) { return (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_CPU) != 0; }

/// Waits for a command, sleeping where a card's driver might keep a core spinning. Throws where the command failed.
void await(const cl::CommandQueue& queue, const cl::Event& event);

/// By the device's own clock, from the start of `first` to the end of `last`.
double seconds_between(const cl::Event& first, const cl::Event& last);

}  // namespace triroute::opencl
