#include "plan/goal.hpp"

#include <utility>

namespace triroute::plan {
namespace {

double ratio(double value, std::optional<double> limit) {
  constexpr double kNearZero = 1e-100;  // so that plans which pass a limit of zero can still be ranked
  return limit ? value / std::max(*limit, kNearZero) : 0;
}

}  // namespace

bool Score::beats(const Score& other) const {
  constexpr double kTie = 1 - 1e-12;
  for (const auto& [mine, theirs] : {std::pair(excess, other.excess), {first, other.first}, {second, other.second}}) {
    if (mine < theirs * kTie) return true;
    if (theirs < mine * kTie) return false;
  }
  return options_used < other.options_used;
}

Score Goal::score(Point point, int options_used) const {
  const double time_ratio = ratio(point.time, deadline);
  const double energy_ratio = ratio(point.energy, budget);
  const double larger = std::max(time_ratio, energy_ratio);
  const double excess = keeps(point.time, deadline) && keeps(point.energy, budget) ? 0 : larger;
  if (objective == Objective::time) return {excess, point.time, point.energy, options_used};
  if (objective == Objective::energy) return {excess, point.energy, point.time, options_used};
  return {excess, larger, std::min(time_ratio, energy_ratio), options_used};
}

Point Goal::ceiling(const Score& score) const {
  const double stretch = !score.fits() ? score.excess : objective == Objective::margin ? score.first : 1;
  Point point{deadline ? *deadline * stretch : kNever, budget ? *budget * stretch : kNever};
  if (score.fits() && objective == Objective::time) point.time = score.first;
  if (score.fits() && objective == Objective::energy) point.energy = score.first;
  return point;
}

Goal goal_of(const Problem& problem) {
  const bool lacks_margin = problem.objective == Objective::margin && !(problem.deadline && problem.energy_budget);
  return {lacks_margin ? Objective::time : problem.objective, problem.deadline, problem.energy_budget};
}

}  // namespace triroute::plan
