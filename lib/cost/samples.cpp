#include "cost/samples.hpp"

#include <algorithm>
#include <cmath>

namespace triroute {
namespace {

/// A chunk this many times slower than the rest is taken for a disturbance, not for the work.
constexpr double kSpike = 8;

Timing combine(const Timing& a, const Timing& b, double sign) {
  return {a.items + sign * b.items, a.seconds + sign * b.seconds, a.read + sign * b.read,
          a.transfer + sign * b.transfer, a.write + sign * b.write};
}

double squares_of(const Timing& timing) { return timing.seconds * timing.per_item(); }

}  // namespace

void Samples::add_chunk(const Timing& timing) {
  if (chunks_ == 0) {
    first_ = timing;
  } else if (chunks_ == 1 || timing.per_item() > slowest_.per_item()) {
    slowest_ = timing;
  }
  ++chunks_;
  total_ = combine(total_, timing, 1);
  squares_ += squares_of(timing);
}

Cost Samples::estimate() const {
  if (chunks_ == 0) return {};
  Timing kept = total_;
  double squares = squares_;
  std::int64_t count = chunks_;
  const auto leave_out_if_slower = [&](const Timing& chunk, double factor) {
    const Timing rest = combine(kept, chunk, -1);
    if (count < 2 || chunk.per_item() <= factor * rest.per_item()) return false;
    kept = rest;
    squares -= squares_of(chunk);
    --count;
    return true;
  };
  leave_out_if_slower(slowest_, kSpike);
  // What the first chunk took beyond the others comes with every run, so it counts as set-up unless it is a spike.
  const bool first_is_spike = leave_out_if_slower(first_, kSpike);
  const bool first_was_cold = !first_is_spike && leave_out_if_slower(first_, 1);
  const double mean = kept.per_item();
  return {.evidence = Evidence::this_run,
          .setup = setup_ + (first_was_cold ? first_.seconds - first_.items * mean : 0),
          .time = mean,
          .read = std::max(0.0, kept.read / kept.items),
          .transfer = std::max(0.0, kept.transfer / kept.items),
          .write = std::max(0.0, kept.write / kept.items),
          .samples = count,
          .spread = mean > 0 ? std::sqrt(std::max(0.0, squares / kept.items - mean * mean)) / mean : 0};
}

}  // namespace triroute
