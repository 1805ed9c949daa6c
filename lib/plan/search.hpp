// What the searches share: the question, its bounds, and the best answer so far.
#pragma once

#include <span>
#include <vector>

#include "plan/bounds.hpp"
#include "plan/goal.hpp"
#include "plan/timeline.hpp"

namespace triroute::plan {

class Search {
 public:
  /// A plan within `tolerance` of its bound is not worth improving.
  Search(const Problem& question, const Goal& aim, std::int64_t bound_steps, double tolerance)
      : problem(question), goal(aim), bounds(question, aim, bound_steps), tolerance_(tolerance), timeline_(question) {}

  const Problem& problem;
  const Goal goal;
  const Bounds bounds;

  /// Times the routes afresh, and keeps them if they are the best yet.
  void offer(std::span<const Route> routes) {
    timeline_.clear();
    timeline_.add_jobs(routes);
    offer(timeline_);
  }

  /// The same for a timeline that has every job on it.
  void offer(const Timeline& timeline) {
    const Score score = goal.score(timeline.point(), timeline.options_used());
    if (!routes_.empty() && !score.beats(score_)) return;
    score_ = score;
    routes_ = timeline.routes();
  }

  const std::vector<Route>& routes() const { return routes_; }
  const Score& score() const { return score_; }
  bool is_good_enough(const Score& score) const { return bounds.gap(score) <= tolerance_; }

 private:
  double tolerance_;
  Timeline timeline_;
  std::vector<Route> routes_;
  Score score_;
};

}  // namespace triroute::plan
