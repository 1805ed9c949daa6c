// Puts a walk's commands on a conveyor. An event for each would cost more than a small launch does, so within a loop
// only every so many get one, and those both time the rest and keep the host from running far ahead.
#pragma once

#include <deque>
#include <utility>

#include "backends/opencl/conveyor.hpp"

namespace triroute::opencl {

class StepQueue {
 public:
  explicit StepQueue(Conveyor& conveyor) : conveyor_(conveyor) {}

  /// Calls `enqueue(cl_event*)`, with null unless the command needs an event. The last before any transfer does.
  template <typename Enqueue>
  void put(bool more_follow, const Enqueue& enqueue) {
    if (more_follow && ++unseen_ < kBetweenEvents) return enqueue(nullptr);
    cl::Event event;
    enqueue(&event());
    track(event);
  }

  /// Waits for every command, even where the one that was to follow never came.
  void finish() {
    if (unseen_ > 0) {
      cl::Event marker;
      conveyor_.queue().enqueueMarkerWithWaitList(nullptr, &marker);
      track(marker);
    }
    conveyor_.finish();
  }

 private:
  static constexpr int kBetweenEvents = 512;
  static constexpr std::size_t kEventsAhead = 8;

  void track(const cl::Event& event) {
    const int unseen = std::exchange(unseen_, 0);
    if (unseen == 0) return conveyor_.computes(event);
    conveyor_.computes_until(event);
    ahead_.push_back(event);
    conveyor_.queue().flush();
    if (ahead_.size() <= kEventsAhead) return;
    await(conveyor_.queue(), ahead_.front());
    ahead_.pop_front();
  }

  Conveyor& conveyor_;
  int unseen_ = 0;
  std::deque<cl::Event> ahead_;
};

}  // namespace triroute::opencl
