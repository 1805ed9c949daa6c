// One OpenCL device in use: its context, its programs and its memory.
#pragma once

#include <memory>
#include <string>

#include "backends/opencl/api.hpp"
#include "core/bytes.hpp"

namespace triroute::opencl {

/// Copies share the context. Safe to use from several threads.
class Unit {
 public:
  explicit Unit(const cl::Device& device);

  const std::string& name() const { return name_; }
  const cl::Device& device() const { return device_; }
  const cl::Context& context() const { return context_; }

  /// In order, and keeps timestamps.
  cl::CommandQueue new_queue() const { return {context_, device_, CL_QUEUE_PROFILING_ENABLE}; }

  /// Throws Error, with the compiler's log, where the source does not build.
  cl::Program build(const std::string& source, const std::string& options) const;

  /// A work-group size that suits any GPU, within what this device allows `kernel`.
  std::size_t group_size(const cl::Kernel& kernel) const;

  std::size_t largest_buffer() const { return largest_buffer_; }

 private:
  cl::Device device_;
  cl::Context context_;
  std::string name_;
  std::size_t largest_buffer_;
};

/// A buffer on the device with a twin in pinned host memory, which a card copies from and to while it computes.
class StagedBuffer {
 public:
  StagedBuffer(Unit unit, cl::CommandQueue queue) : unit_(std::move(unit)), queue_(std::move(queue)) {}

  /// Starts a use of `size` bytes, and returns the host's side. While that is held, no later use overwrites it.
  Bytes begin(std::size_t size);

  const cl::Buffer& on_device() const { return buffer_; }
  cl::Event upload() const;
  cl::Event download() const;

 private:
  std::shared_ptr<std::byte> pin() const;

  Unit unit_;
  cl::CommandQueue queue_;
  cl::Buffer buffer_;
  std::shared_ptr<std::byte> pinned_;
  std::size_t capacity_ = 0;
  std::size_t size_ = 0;
};

}  // namespace triroute::opencl
