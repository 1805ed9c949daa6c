#include "backends/opencl/conveyor.hpp"

#include <algorithm>
#include <cstring>

#include "core/clock.hpp"

namespace triroute::opencl {
namespace {

/// How far the host may run ahead of the device, in commands and in pinned bytes.
constexpr std::size_t kMostPending = 2048;
constexpr std::size_t kMostStaged = std::size_t{256} << 20;

}  // namespace

const cl::Buffer& Conveyor::reserve(GrowingBuffer& buffer, std::size_t size) {
  if (size <= buffer.capacity && buffer.capacity > 0) return buffer.buffer;
  finish();  // so that the old memory is free before the new is taken
  once([&] {
    buffer = {};
    const std::size_t capacity = std::max({size, std::min(size + size / 8, unit_.largest_buffer()), sizeof(cl_uint4)});
    buffer = {{unit_.context(), CL_MEM_READ_WRITE, capacity}, capacity};
  });
  return buffer.buffer;
}

Bytes Conveyor::stage(std::size_t size) {
  if (staged_ > kMostStaged) finish();
  if (auto bytes = pinned_.take(size)) return *bytes;
  // Room for all that is on its way too, so that the next chunk like this one need not wait here.
  const std::size_t all = staged_ + size;
  finish();  // pinning waits for the queue, and a driver's own wait may spin
  if (all > unit_.largest_buffer()) {
    if (auto bytes = pinned_.take(size)) return *bytes;
  }
  once([&] { pinned_.grow(all > unit_.largest_buffer() ? size : all); });
  return *pinned_.take(size);
}

void Conveyor::upload(const cl::Buffer& to, std::size_t offset, std::size_t size,
                      const std::function<void(std::byte*)>& pack) {
  if (size == 0) return;
  Command command{.phase = Phase::transfer, .staging = stage(size)};
  const double packing = steady_seconds();
  pack(command.staging.data());
  command.queued = steady_seconds();
  if (pending_.empty()) timeline_.add(Phase::transfer, packing, command.queued);
  queue_.enqueueWriteBuffer(to, CL_FALSE, offset, size, command.staging.data(), nullptr, &command.event);
  track(std::move(command));
  queue_.flush();
}

void Conveyor::upload(const cl::Buffer& to, std::size_t offset, std::span<const Bytes> parts, std::size_t pitch) {
  upload(to, offset, parts.size() * pitch, [&](std::byte* target) {
    for (const Bytes& part : parts) {
      std::memcpy(target, part.data(), part.size());
      target += pitch;
    }
  });
}

void Conveyor::upload(const cl::Buffer& to, const Bytes& data) {
  if (!unit_.is_cpu() || data.empty()) return upload(to, 0, {&data, 1}, data.size());
  Command command{.phase = Phase::transfer, .queued = steady_seconds(), .staging = data};
  queue_.enqueueWriteBuffer(to, CL_FALSE, 0, data.size(), data.data(), nullptr, &command.event);
  track(std::move(command));
}

const cl::Buffer& Conveyor::share(SharedBuffer& shared, const Bytes& data) {
  if (shared.ready) return shared.buffer;
  once([&] {
    const std::lock_guard lock(shared.mutex);
    if (shared.ready) return;
    const cl::Buffer buffer(unit_.context(), CL_MEM_READ_WRITE, std::max(data.size(), sizeof(cl_uint4)));
    upload(buffer, data);
    finish();  // other lanes have other queues
    shared.buffer = buffer;
    shared.ready = true;
  });
  return shared.buffer;
}

void Conveyor::launch(const cl::Kernel& kernel, const cl::NDRange& global, const cl::NDRange& local) {
  Command command{.queued = steady_seconds()};
  queue_.enqueueNDRangeKernel(kernel, cl::NullRange, global, local, nullptr, &command.event);
  track(std::move(command));
}

void Conveyor::computes(const cl::Event& command) { track({.event = command, .queued = steady_seconds()}); }

void Conveyor::computes_until(const cl::Event& last) {
  track({.event = last, .queued = steady_seconds(), .follows_unseen = true});
}

Bytes Conveyor::download(const cl::Buffer& from, std::size_t offset, std::size_t size) {
  if (size == 0) return {};
  Bytes bytes = stage(size);
  download(from, offset, bytes);
  return bytes;
}

void Conveyor::download(const cl::Buffer& from, std::size_t offset, const Bytes& to) {
  Command command{.phase = Phase::transfer, .queued = steady_seconds(), .staging = to};
  queue_.enqueueReadBuffer(from, CL_FALSE, offset, to.size(), to.data(), nullptr, &command.event);
  track(std::move(command));
}

void Conveyor::track(Command command) {
  staged_ += command.staging.size();
  pending_.push_back(std::move(command));
  if (pending_.size() > kMostPending) retire(kMostPending / 2);
}

void Conveyor::finish() { retire(pending_.size()); }

void Conveyor::retire(std::size_t count) {
  if (count == 0) return;
  await(queue_, pending_[count - 1].event);
  for (; count > 0; --count) {
    const Command command = std::move(pending_.front());
    pending_.pop_front();
    staged_ -= command.staging.size();
    // A driver may carry on past a command that failed.
    const cl_int status = command.event.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>();
    if (status < 0) throw cl::Error(status, "a queued command");
    timeline_.add(command.phase,
                  {.host_queued = command.queued,
                   .queued = command.event.getProfilingInfo<CL_PROFILING_COMMAND_QUEUED>(),
                   .start = command.event.getProfilingInfo<CL_PROFILING_COMMAND_START>(),
                   .end = command.event.getProfilingInfo<CL_PROFILING_COMMAND_END>()},
                  command.follows_unseen);
  }
}

void Conveyor::once(const std::function<void()>& action) {
  const double before = one_off_time_;  // calls may nest
  const double start = steady_seconds();
  action();
  one_off_time_ = before + steady_seconds() - start;
  if (pending_.empty()) timeline_.pass(steady_seconds());
}

void Conveyor::begin_chunk() {
  finish();
  timeline_ = Timeline(steady_seconds());
  one_off_time_ = 0;
}

void Conveyor::end_chunk(ChunkResult& result) {
  finish();
  result.spans = timeline_.spans(steady_seconds());
  result.one_off_time = one_off_time_;
}

}  // namespace triroute::opencl
