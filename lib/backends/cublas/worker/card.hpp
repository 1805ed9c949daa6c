// One card's context, and the streams and buffers that all of its jobs take turns with.
#pragma once

#include <functional>
#include <mutex>
#include <shared_mutex>

#include "backends/cublas/arrangement.hpp"
#include "backends/cublas/worker/api.hpp"

namespace triroute::cublas {

/// On a card. Empty for a size of 0.
class DeviceMemory {
 public:
  DeviceMemory() = default;
  /// Throws OutOfMemory.
  explicit DeviceMemory(std::size_t size);

  CUdeviceptr address() const { return address_; }
  std::size_t size() const { return size_; }

 private:
  CUdeviceptr address_ = 0;
  std::size_t size_ = 0;
  std::shared_ptr<void> owner_;
};

/// An in-order queue, with a buffer on the card and a pinned one on the host. Calls only queue work, except `wait`.
/// It lasts as long as the worker.
class Stream {
 public:
  static constexpr int kMarks = 4;

  Stream();

  /// Makes both buffers at least so large. Their contents are lost.
  void reserve(std::size_t size);
  void release();
  std::byte* staging() const { return staging_.data(); }
  CUdeviceptr memory() const { return memory_.address(); }

  void upload(CUdeviceptr to, const std::byte* from, std::size_t size);
  void download(std::byte* to, CUdeviceptr from, std::size_t size);
  void copy(CUdeviceptr to, CUdeviceptr from, std::size_t size);
  /// The addresses are of each one's first matrix.
  void multiply(const Arrangement& arrangement, const Launch& launch, std::array<CUdeviceptr, 2> factors,
                CUdeviceptr result);

  /// Takes the card's time when it gets this far.
  void mark(int number);
  /// Sleeps until the card has passed that mark.
  void wait(int number);
  /// Seconds since mark 0, of one that the card has passed.
  double time_of(int number) const;

 private:
  CUstream stream_ = nullptr;
  cublasHandle_t handle_ = nullptr;
  std::array<CUevent, kMarks> marks_{};
  Bytes staging_;
  DeviceMemory memory_;
};

class Card {
 public:
  explicit Card(CUdevice device);

  /// What was free when the context was made.
  std::size_t free_memory() const { return free_memory_; }

  /// Runs `task` with a stream of its own. Where it runs out of memory, it is run again with the card to itself.
  void use(const std::function<void(Stream&)>& task);

 private:
  void lend_stream(const std::function<void(Stream&)>& task);

  CUcontext context_ = nullptr;
  std::size_t free_memory_ = 0;
  std::shared_mutex in_use_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Stream>> idle_;
};

}  // namespace triroute::cublas
