#include "backends/opencl/timeline.hpp"

#include <algorithm>

namespace triroute::opencl {
namespace {

/// All transfers before the first compute, then all compute, then the other transfers: true in length only.
std::vector<Span> summed(const std::vector<Span>& spans) {
  std::vector<Span> sums{{Phase::transfer, spans.front().start}, {Phase::compute}, {Phase::transfer}};
  for (const Span& span : spans) {
    sums[span.phase == Phase::compute ? 1 : sums[1].duration == 0 ? 0 : 2].duration += span.duration;
  }
  for (std::size_t i = 1; i < sums.size(); ++i) sums[i].start = sums[i - 1].start + sums[i - 1].duration;
  return sums;
}

}  // namespace

void Timeline::add(Phase phase, double start, double end) {
  start = std::max(start, end_);
  end = std::max(end, start);
  const bool continues = !spans_.empty() && spans_.back().phase == phase && !interrupted_;
  if (!continues) spans_.push_back({phase, start - start_});
  spans_.back().duration = end - start_ - spans_.back().start;
  end_ = end;
  interrupted_ = false;
}

void Timeline::add(Phase phase, const Timestamps& times, bool follows_unseen) {
  if (!origin_) origin_ = times;
  const auto on_host = [&](std::uint64_t time) {
    return origin_->host_queued + static_cast<std::int64_t>(time - origin_->queued) * 1e-9;
  };
  add(phase, follows_unseen ? end_ : on_host(times.start), on_host(times.end));
}

void Timeline::pass(double time) {
  end_ = std::max(end_, time);
  interrupted_ = true;
}

std::vector<Span> Timeline::spans(double now) const {
  std::vector<Span> spans = spans_.size() > kMostSpans ? summed(spans_) : spans_;
  for (Span& span : spans) {
    span.start = std::min(span.start, now - start_);
    span.duration = std::min(span.duration, now - start_ - span.start);
  }
  return spans;
}

}  // namespace triroute::opencl
