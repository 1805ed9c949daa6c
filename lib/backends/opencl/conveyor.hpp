// One lane's queue: copies through pinned memory, launches, and spans from the device's own timestamps.
#pragma once

#include <deque>
#include <functional>
#include <span>

#include "backends/opencl/memory.hpp"
#include "backends/opencl/timeline.hpp"

namespace triroute::opencl {

/// Commands run in order, so a buffer may be used again without waiting. For one thread at a time.
class Conveyor {
 public:
  explicit Conveyor(Unit unit) : unit_(std::move(unit)) {}

  const Unit& unit() const { return unit_; }
  const cl::CommandQueue& queue() const { return queue_; }

  /// At least `size` bytes. What it held is lost where it has to grow.
  const cl::Buffer& reserve(GrowingBuffer& buffer, std::size_t size);

  /// One copy of `size` bytes, which `pack` writes straight into pinned memory.
  void upload(const cl::Buffer& to, std::size_t offset, std::size_t size, const std::function<void(std::byte*)>& pack);
  /// One copy of all `parts`, which land `pitch` bytes apart.
  void upload(const cl::Buffer& to, std::size_t offset, std::span<const Bytes> parts, std::size_t pitch);
  /// `data` has to stay as it is until `finish`.
  void upload(const cl::Buffer& to, const Bytes& data);

  /// Uploads `data` only where no lane has yet.
  const cl::Buffer& share(SharedBuffer& shared, const Bytes& data);

  void launch(const cl::Kernel& kernel, const cl::NDRange& global, const cl::NDRange& local);
  /// Counts as compute a command that the caller put on `queue()`, such as a fill or a copy within the device.
  void computes(const cl::Event& command);
  /// The same for a library's call, which shows only its last command: it counts from the end of the one before.
  void computes_until(const cl::Event& last);

  /// Where the bytes will be after `finish`. Nothing overwrites them while they are held.
  Bytes download(const cl::Buffer& from, std::size_t offset, std::size_t size);
  /// The same into memory that need not be pinned, and may be the very memory that the buffer lies `over`.
  void download(const cl::Buffer& from, std::size_t offset, const Bytes& to);

  /// Waits for every command so far, without spinning a core. Throws where one has failed.
  void finish();

  /// Runs what later chunks will not repeat, such as compiling for a new shape.
  void once(const std::function<void()>& action);

  /// These two enclose one call to a lane. The second finishes, and fills in the spans and the one-off time.
  void begin_chunk();
  void end_chunk(ChunkResult& result);

 private:
  struct Command {
    cl::Event event;
    Phase phase = Phase::compute;
    double queued = 0;  ///< on the host's clock
    bool follows_unseen = false;
    Bytes staging;
  };

  Bytes stage(std::size_t size);
  void track(Command command);
  void retire(std::size_t count);

  Unit unit_;
  cl::CommandQueue queue_ = unit_.new_queue();
  PinnedPool pinned_{unit_, queue_};
  std::deque<Command> pending_;
  std::size_t staged_ = 0;  ///< by the pending commands
  Timeline timeline_;
  double one_off_time_ = 0;
};

}  // namespace triroute::opencl
