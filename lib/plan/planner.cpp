#include "plan/planner.hpp"

#include <algorithm>

#include "plan/solve.hpp"

namespace triroute::plan {
namespace {

Point point_of(const Plan& plan) { return {plan.time.value, plan.energy.value}; }

/// The best of `points` for a goal, if any fits it.
std::optional<Point> best_of(const std::vector<Point>& points, const Goal& goal) {
  const Point best = *std::min_element(points.begin(), points.end(),
                                       [&](Point a, Point b) { return goal.score(a).beats(goal.score(b)); });
  return goal.score(best).fits() ? std::optional(best) : std::nullopt;
}

/// Sorts them fastest first, and drops each one that saves no energy over a faster one.
void keep_undominated(std::vector<Plan>& plans) {
  std::stable_sort(plans.begin(), plans.end(),
                   [](const Plan& a, const Plan& b) { return a.time.value < b.time.value; });
  std::vector<Plan> kept;
  for (Plan& plan : plans) {
    if (!kept.empty() && keeps(kept.back().energy.value, plan.energy.value)) continue;
    if (!kept.empty() && keeps(plan.time.value, kept.back().time.value)) kept.pop_back();
    kept.push_back(std::move(plan));
  }
  plans = std::move(kept);
}

/// The fastest and the cheapest plan, and each again under one of the two limits. Searching for them is easier than
/// searching under both.
std::vector<Plan> plans_for_simpler_goals(const Problem& problem, Effort effort) {
  std::vector<Plan> plans{solve(problem, {Objective::time}, effort), solve(problem, {Objective::energy}, effort)};
  if (!keeps(plans[0].energy.value, problem.energy_budget))
    plans.push_back(solve(problem, {Objective::time, {}, problem.energy_budget}, effort));
  if (!keeps(plans[1].time.value, problem.deadline))
    plans.push_back(solve(problem, {Objective::energy, problem.deadline}, effort));
  return plans;
}

}  // namespace

Plan make_plan(const Problem& problem, Effort effort) {
  const Goal goal = goal_of(problem);
  Plan plan = solve(problem, goal, effort);
  if (plan.fit != Fit::not_found) return plan;
  // Tight limits can mislead the search, and nothing may be refused that an easier search would have found.
  for (Plan& other : plans_for_simpler_goals(problem, effort)) {
    if (!goal.score(point_of(other)).fits() || !goal.score(point_of(other)).beats(goal.score(point_of(plan)))) continue;
    plan = {Fit::fits,
            std::move(other.routes),
            {other.time.value, std::min(plan.time.lower_bound, other.time.value)},
            {other.energy.value, std::min(plan.energy.lower_bound, other.energy.value)}};
  }
  return plan;
}

NearestTargets nearest_targets(const Problem& problem, Effort effort) {
  const Goal fastest{Objective::time};
  const Goal cheapest{Objective::energy};
  const Goal keeping_energy{Objective::time, {}, problem.energy_budget};
  const Goal keeping_deadline{Objective::energy, problem.deadline};

  // Each answer is chosen from all the plans found, so that the four never contradict one another.
  std::vector<Point> points;
  std::ranges::transform(plans_for_simpler_goals(problem, effort), std::back_inserter(points), point_of);
  return {best_of(points, keeping_energy), best_of(points, keeping_deadline), *best_of(points, fastest),
          *best_of(points, cheapest)};
}

std::vector<Plan> frontier(const Problem& problem, Effort effort, int points) {
  std::vector<Plan> plans;
  if (points > 0) plans.push_back(solve(problem, {Objective::time}, effort));
  if (points > 1) plans.push_back(solve(problem, {Objective::energy}, effort));
  keep_undominated(plans);

  // Halve the widest span of energy that may still hide a plan. A span ends below a known plan's energy, and reaches
  // down to a budget whose fastest plan is known.
  struct Span {
    double low;
    double high;
  };
  std::vector<Span> spans;
  if (plans.size() == 2) spans.push_back({plans[1].energy.value, plans[0].energy.value});
  for (int tries = 2 * points; tries > 0 && !spans.empty() && std::ssize(plans) < points; --tries) {
    const auto widest =
        std::max_element(spans.begin(), spans.end(), [](Span a, Span b) { return a.high - a.low < b.high - b.low; });
    const Span span = *widest;
    const double budget = (span.low + span.high) / 2;
    widest->low = budget;
    Plan plan = solve(problem, {Objective::time, {}, budget}, effort);
    if (plan.fit != Fit::fits) continue;
    if (plan.energy.value > span.low) spans.push_back({span.low, plan.energy.value});
    plans.push_back(std::move(plan));
    keep_undominated(plans);
  }
  return plans;
}

}  // namespace triroute::plan
