#include "backends/opencl/unit.hpp"

#include <algorithm>
#include <bit>

namespace triroute::opencl {

Unit::Unit(const cl::Device& device)
    : device_(device),
      context_(device),
      name_(device.getInfo<CL_DEVICE_NAME>()),
      largest_buffer_(device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>()) {}

cl::Program Unit::build(const std::string& source, const std::string& options) const {
  cl::Program program(context_, source);
  try {
    program.build({device_}, ("-cl-std=CL1.2 " + options).c_str());
  } catch (const cl::Error& error) {
    throw Error("OpenCL on {}: {}:\n{}", name_, describe(error), program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_));
  }
  return program;
}

std::size_t Unit::group_size(const cl::Kernel& kernel) const {
  return std::bit_floor(std::min<std::size_t>(kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device_), 256));
}

Bytes StagedBuffer::begin(std::size_t size) {
  if (size > capacity_) {
    // Pinning is slow, so it is not repeated for each slightly larger chunk. The old memory goes first.
    pinned_ = nullptr;
    buffer_ = cl::Buffer();
    capacity_ = std::max(size, std::min(size + size / 4, unit_.largest_buffer()));
    buffer_ = cl::Buffer(unit_.context(), CL_MEM_READ_WRITE, capacity_);
  }
  if (pinned_.use_count() != 1) pinned_ = pin();
  size_ = size;
  return {pinned_, size};
}

std::shared_ptr<std::byte> StagedBuffer::pin() const {
  const cl::Buffer staging(unit_.context(), CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, capacity_);
  void* const mapped = queue_.enqueueMapBuffer(staging, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, capacity_);
  return {static_cast<std::byte*>(mapped), [staging, queue = queue_](std::byte* data) {
            clEnqueueUnmapMemObject(queue(), staging(), data, 0, nullptr, nullptr);
            clFinish(queue());
          }};
}

cl::Event StagedBuffer::upload() const {
  cl::Event event;
  queue_.enqueueWriteBuffer(buffer_, CL_FALSE, 0, size_, pinned_.get(), nullptr, &event);
  return event;
}

cl::Event StagedBuffer::download() const {
  cl::Event event;
  queue_.enqueueReadBuffer(buffer_, CL_FALSE, 0, size_, pinned_.get(), nullptr, &event);
  return event;
}

}  // namespace triroute::opencl
