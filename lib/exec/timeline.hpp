#pragma once

#include <array>
#include <utility>

#include "exec/loop.hpp"

namespace triroute::exec {

/// Divides one task's time into spans. A back end may report more time than the clock saw pass: that is how simulated
/// time advances.
class Timeline {
 public:
  Timeline(const Clock& clock, Outcome& outcome) : clock_(clock), outcome_(outcome) {
    outcome.start = outcome.finish = clock();
  }

  double elapsed() const { return clock_() + lead_ - outcome_.start; }

  /// Ends a span here, and returns its length.
  double close(Phase phase) { return close({}, phase); }

  /// Ends a call to a back end here, with the spans that it reported, or else as one span of `phase`.
  double close(std::span<const Span> reported, Phase phase) {
    const double start = outcome_.finish;
    double end = std::max(start, clock_() + lead_);
    if (reported.empty()) outcome_.spans.push_back({phase, start, end - start});
    for (const Span& span : reported) {
      outcome_.spans.push_back({span.phase, start + span.start, span.duration});
      end = std::max(end, start + span.start + span.duration);
    }
    if (!reported.empty()) lead_ = std::max(lead_, end - clock_());
    outcome_.finish = end;
    return end - start;
  }

  /// Leaves one span of each phase, end to end, for a task that went through them many times.
  void gather() {
    std::array<double, kKeywords<Phase>.size()> totals{};
    for (const Span& span : std::exchange(outcome_.spans, {})) totals[static_cast<int>(span.phase)] += span.duration;
    double start = outcome_.start;
    for (std::size_t phase = 0; phase < totals.size(); start += totals[phase++]) {
      if (totals[phase] > 0) outcome_.spans.push_back({static_cast<Phase>(phase), start, totals[phase]});
    }
  }

 private:
  const Clock& clock_;
  Outcome& outcome_;
  double lead_ = 0;  ///< of reported time over the clock
};

}  // namespace triroute::exec
