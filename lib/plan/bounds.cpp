#include "plan/bounds.hpp"

#include <numeric>

#include "plan/paths.hpp"

namespace triroute::plan {
namespace {

/// The jobs that cannot start before some time, and must end some time before the run does, have to fit in between.
/// `costs` are in units of time on the whole machine.
double crowded_time(const std::vector<Earliest>& jobs, const std::vector<double>& costs) {
  constexpr std::size_t kCutOffs = 24;
  std::vector<double> starts;
  std::vector<double> afters;
  for (const Earliest& job : jobs) {
    starts.push_back(-job.start);
    afters.push_back(job.after);
  }
  const std::vector<int> latest_first = order_by(starts);
  std::sort(afters.begin(), afters.end());
  afters.erase(std::unique(afters.begin(), afters.end()), afters.end());

  double time = 0;
  // The early cut-offs, which keep most of the work, are tried most closely.
  for (std::size_t rank = 0; rank < afters.size(); rank += 1 + rank * 4 / kCutOffs) {
    double work = 0;
    for (const int job : latest_first) {
      if (jobs[job].after < afters[rank]) continue;
      work += costs[job];
      time = std::max(time, jobs[job].start + work + afters[rank]);
    }
  }
  return time;
}

Prices per_unit_time(Prices prices) {
  const double total = std::accumulate(prices.device.begin(), prices.device.end(), 0.0);
  for (double& price : prices.device) price = total > 0 ? price / total : 0;
  return prices;
}

/// The least that one figure can be, given a cut's weights for it and for the other, and a limit on the other.
double least_given(double least, double own_weight, double other_weight, std::optional<double> other_limit) {
  if (own_weight == 0 || (other_weight > 0 && !other_limit)) return 0;
  return (least - other_weight * other_limit.value_or(0) * (1 + kRounding)) / own_weight;
}

}  // namespace

Bounds::Bounds(const Problem& problem, const Goal& goal, std::int64_t steps) : goal_(goal) {
  const Paths paths = trace_paths(problem);
  double end = problem.start;
  for (const Earliest& job : paths.jobs) end = std::max(end, job.finish);
  cuts_.push_back({1, 0, end + problem.join});

  const auto solve = [&](const Relaxation& relaxation, const Goal& aim) {
    Relaxed relaxed = relaxation.solve(aim, Steps(steps));
    cuts_.push_back(relaxed.cut);
    return relaxed;
  };
  // Left unaware of the paths, the relaxation balances the devices even where their load is not what binds.
  const Relaxation unordered(problem, problem.start + problem.join);
  Relaxed fastest = solve(unordered, {Objective::time});
  cuts_.push_back(
      {1, 0, crowded_time(paths.jobs, unordered.least_costs(per_unit_time(fastest.prices))) + problem.join});

  const Relaxation relaxation(problem, least_time());
  Relaxed cheapest = solve(relaxation, {Objective::energy});
  if (goal.budget && keeps(least_energy(), goal.budget)) {
    fastest = solve(relaxation, {Objective::time, {}, goal.budget});
  }
  if (goal.deadline && keeps(least_time(), goal.deadline)) {
    cheapest = solve(relaxation, {Objective::energy, goal.deadline});
  }

  count_haste(Haste(problem, paths));

  Objective aim = goal.objective;
  if (rules_out_a_fit()) aim = !goal.budget ? Objective::time : !goal.deadline ? Objective::energy : Objective::margin;
  if (aim == Objective::margin) {
    guide_ = solve(relaxation, {aim, goal.deadline, goal.budget});
  } else {
    guide_ = std::move(aim == Objective::time ? fastest : cheapest);
  }
}

void Bounds::count_haste(const Haste& haste) {
  cuts_.push_back({0, 1, haste.least_energy(least_time(), kNever)});
  if (goal_.budget) time_within_budget_ = haste.least_time(*goal_.budget, least_time(goal_.budget));
  if (goal_.deadline && keeps(least_time(), goal_.deadline)) {
    energy_within_deadline_ = haste.least_energy(least_time(), *goal_.deadline);
  }
}

double Bounds::least_time(std::optional<double> budget) const {
  double time = budget ? time_within_budget_ : 0;
  for (const Cut& cut : cuts_) time = std::max(time, least_given(cut.least, cut.time, cut.energy, budget));
  return time;
}

double Bounds::least_energy(std::optional<double> deadline) const {
  double energy = deadline ? energy_within_deadline_ : 0;
  for (const Cut& cut : cuts_) energy = std::max(energy, least_given(cut.least, cut.energy, cut.time, deadline));
  return energy;
}

bool Bounds::rules_out_a_fit() const {
  return !keeps(least_time(goal_.budget), goal_.deadline) || !keeps(least_energy(goal_.deadline), goal_.budget);
}

double Bounds::gap(const Score& score) const {
  const auto above = [](double value, double bound) { return value > bound ? 1 - bound / value : 0; };
  if (!score.fits()) return rules_out_a_fit() ? above(score.excess, least_ratio()) : 1;
  if (goal_.objective == Objective::time) return above(score.first, least_time(goal_.budget));
  if (goal_.objective == Objective::energy) return above(score.first, least_energy(goal_.deadline));
  return above(score.first, least_ratio());
}

/// Of the larger of the two figures' ratios to their limits.
double Bounds::least_ratio() const {
  double ratio = 0;
  for (const Cut& cut : cuts_) {
    if ((cut.time > 0 && !goal_.deadline) || (cut.energy > 0 && !goal_.budget)) continue;
    const double at_limits = cut.time * goal_.deadline.value_or(0) + cut.energy * goal_.budget.value_or(0);
    if (at_limits > 0) ratio = std::max(ratio, cut.least / at_limits);
  }
  return ratio;
}

}  // namespace triroute::plan
