// From the timestamps of one queue's commands to the spans of one chunk. Nothing here calls OpenCL.
#pragma once

#include "device/backend.hpp"

namespace triroute::opencl {

struct Timestamps {
  double host_queued = 0;    ///< seconds on the host's clock, about when the device's read `queued`
  std::uint64_t queued = 0;  ///< these are nanoseconds on the device's clock
  std::uint64_t start = 0;
  std::uint64_t end = 0;
};

/// Takes stretches in the order in which they ran. Times are `steady_seconds`.
class Timeline {
 public:
  /// More spans than this are summed by phase, so that a trace grows with chunks and not with items.
  static constexpr std::size_t kMostSpans = 12;

  explicit Timeline(double start = 0) : start_(start), end_(start) {}

  void add(Phase phase, double start, double end);
  /// Where `follows_unseen`, the time since the last stretch went to commands of the same phase.
  void add(Phase phase, const Timestamps& times, bool follows_unseen = false);
  /// Notes that nothing ran until `time`.
  void pass(double time);

  /// They follow one another, count from the start, and end by `now`.
  std::vector<Span> spans(double now) const;

 private:
  double start_;
  double end_;
  bool interrupted_ = false;
  std::optional<Timestamps> origin_;
  std::vector<Span> spans_;
};

}  // namespace triroute::opencl
