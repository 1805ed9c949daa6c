#pragma once

#include "cost/cost.hpp"

namespace triroute {

/// The time that one chunk took, or several together.
struct Timing {
  double items = 0;
  double seconds = 0;
  double read = 0;
  double transfer = 0;
  double write = 0;

  double per_item() const { return seconds / items; }
};

/// What one run has seen of one route, in constant space.
class Samples {
 public:
  void add_chunk(const Timing& timing);
  void add_setup(double seconds) { setup_ += seconds; }

  std::int64_t chunks() const { return chunks_; }
  const Timing& total() const { return total_; }
  double setup() const { return setup_; }

  /// Leaves out a single spike, and the first chunk, whose caches were cold. Unknown where no chunk was timed.
  Cost estimate() const;

 private:
  std::int64_t chunks_ = 0;
  double setup_ = 0;
  double squares_ = 0;  ///< of each item's time
  Timing total_;
  Timing first_;
  Timing slowest_;  ///< among the others
};

}  // namespace triroute
