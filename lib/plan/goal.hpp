// What makes one plan better than another.
#pragma once

#include <optional>

#include "plan/model.hpp"
#include "plan/planner.hpp"

namespace triroute::plan {

/// Compared field by field; less is better.
struct Score {
  double excess = kNever;  ///< the larger ratio of a figure to its limit, or 0 where both are kept
  double first = kNever;
  double second = kNever;
  int options_used = 0;

  bool fits() const { return excess == 0; }
  bool beats(const Score& other) const;
  /// As if it were better by this proportion.
  Score flattered(double by) const { return {excess * (1 - by), first * (1 - by), second, options_used}; }
};

struct Goal {
  Objective objective = Objective::time;  ///< `margin` only with both limits
  std::optional<double> deadline;
  std::optional<double> budget;

  /// Never improves as either figure grows, so the score of a lower bound is a bound on the score.
  Score score(Point point, int options_used = 0) const;
  /// A plan with either figure above these cannot beat `score`.
  Point ceiling(const Score& score) const;
  bool minds_energy() const { return objective != Objective::time || budget; }
};

Goal goal_of(const Problem& problem);

}  // namespace triroute::plan
