// The pipeline model, in closed form, so that its cost does not depend on the number of items.
//
// A split job's chunks are taken to be dealt in proportion to its routes' shares, so that every route moves through
// the job's indices at its own steady pace. Times are then bounded from above by straight lines over those indices.
#pragma once

#include <cstdint>

#include "plan/problem.hpp"

namespace triroute::plan {

/// When a job's chunks are done, at the latest: chunk k by `first + k * step`, and all of them by `last`.
struct Supply {
  double first = 0;
  double step = 0;
  double last = 0;
};

/// The progress of one route, whose items may have to wait for streams.
class Flow {
 public:
  /// The route is one of the job's `routes`, has `items` of them, and could begin on the first at `begin`.
  Flow(const Job& job, int routes, std::int64_t items, double item_time, double begin);

  void wait_for(const Job& producer, const Supply& supply, double transfer);

  double finish() const { return finish_; }
  /// Makes the line of `supply`, that of the route's own job, late enough to cover this route.
  void cover(Supply& supply) const;

 private:
  const Job& job_;
  int routes_;
  double job_chunks_;
  double chunks_;
  double work_;
  double chunk_time_;
  double first_done_;
  double fed_until_ = 0;  ///< when the inputs for `final_chunk()` are there
  double finish_;

  /// Where the job's last chunk falls among this route's own.
  double final_chunk() const { return (job_chunks_ - 1) / job_chunks_ * chunks_; }
};

}  // namespace triroute::plan
