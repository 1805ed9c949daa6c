// Streams followed chunk by chunk, as a run deals them: in index order, each to the route that can start it first.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "plan/planner.hpp"

namespace triroute::plan {

class Replay {
 public:
  explicit Replay(const Problem& problem) : problem_(&problem) {}

  void clear();

  /// Sets the finish of one job's routes, which can begin on their items at `begins`. Leaves them as they are where
  /// there are too many chunks to follow, in this job or in one that streams to it.
  void run(std::span<Route> routes, std::span<const double> begins);

 private:
  struct Chunk {
    std::int64_t end;  ///< one past its last item
    int device;
    double done;
  };

  bool can_follow(const Job& job, std::int64_t routes) const;
  double arrival(const Job& job, std::int64_t end, int device) const;
  void pass(const Job& job, std::int64_t dealt);

  const Problem* problem_;
  std::int64_t work_ = 0;
  std::vector<std::vector<Chunk>> made_;  ///< by job; empty until there is a stream
  std::vector<std::size_t> next_needed_;  ///< by edge of the job in hand: the first chunk not yet used up
};

}  // namespace triroute::plan
