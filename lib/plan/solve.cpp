#include "plan/solve.hpp"

#include <cmath>

#include "plan/exact_search.hpp"
#include "plan/graph_search.hpp"
#include "plan/list_search.hpp"
#include "plan/load_search.hpp"

namespace triroute::plan {
namespace {

/// What an effort allows, in steps.
struct Stint {
  std::int64_t search;
  std::int64_t bound;  ///< for each relaxation
  std::int64_t exact;
  double tolerance;
};

/// Whether the exact search is promised to finish.
bool is_tiny(const Problem& problem) {
  return problem.jobs.size() <= 8 && problem.devices.size() <= 3 && suits_tasks(problem);
}

Stint stint_of(const Problem& problem, Effort effort) {
  constexpr std::int64_t kToFinish = 200'000'000;  // a hundredth of it is seldom needed
  const std::int64_t jobs = std::ssize(problem.jobs);
  const std::int64_t options = option_offsets(problem).back();
  const std::int64_t first_jobs = std::min<std::int64_t>(jobs, 1000);
  if (effort == Effort::quick) {
    const std::int64_t bound = 20'000 + 50 * std::min<std::int64_t>(options, 20'000) + 20 * options;
    return {50'000 + 2900 * first_jobs + 100 * jobs, bound, 500'000, 1e-2};
  }
  if (effort == Effort::normal) {
    const std::int64_t search = 330'000 + 15'000 * first_jobs + 1000 * jobs;
    return {search, search / 8 + 30 * options, is_tiny(problem) ? kToFinish : 1'000'000, 1e-3};
  }
  const std::int64_t search = 450'000'000 + 3000 * jobs;
  return {search, search / 40 + 100 * options, is_tiny(problem) ? kToFinish : search / 8, 1e-6};
}

/// The part of the steps that goes to searching with every job left whole.
double part_for_tasks(const Problem& problem) {
  if (!suits_tasks(problem)) return 0;
  const auto is_whole = [](const Job& job) { return chunks_of(job) == 1 || job.max_lanes == 1; };
  if (std::all_of(problem.jobs.begin(), problem.jobs.end(), is_whole)) return 1;
  return std::ssize(problem.jobs) >= std::max(8, slot_offsets(problem).back()) ? 0.5 : 0;
}

/// True if the best plan is proved to be the best there is.
bool run_searches(Search& search, const Stint& stint) {
  const Problem& problem = search.problem;
  if (problem.jobs.empty()) return true;
  const auto task_steps = static_cast<std::int64_t>(part_for_tasks(problem) * stint.search);
  if (task_steps > 0 || suits_exact_search(problem)) {
    // The other searches need a plan to beat, and to be told which devices are worth switching on.
    search_lists(search, Steps(std::min(stint.search / 20, 1000 * std::int64_t{option_offsets(problem).back()})));
  }
  if (suits_exact_search(problem) && search_exactly(search, Steps(stint.exact))) return true;
  if (task_steps > 0) (has_edges(problem) ? search_graph : search_loads)(search, Tasks(search), Steps(task_steps));
  if (task_steps < stint.search) search_lists(search, Steps(stint.search - task_steps));
  return false;
}

Figure figure_of(double value, double bound) {
  return {value, std::abs(value - bound) <= 10 * kRounding * value ? value : bound};
}

Plan write_plan(const Search& search, bool is_best) {
  Timeline timeline(search.problem, Timeline::Streams::replayed);
  timeline.add_jobs(search.routes());
  const Point point = timeline.point();
  const auto if_kept = [](double value, std::optional<double> limit) {
    return keeps(value, limit) ? limit : std::nullopt;
  };
  Plan plan{Fit::fits, timeline.routes(),
            figure_of(point.time, search.bounds.least_time(if_kept(point.energy, search.goal.budget))),
            figure_of(point.energy, search.bounds.least_energy(if_kept(point.time, search.goal.deadline)))};
  if (!search.goal.score(point).fits()) {
    plan.fit = is_best || search.bounds.rules_out_a_fit() ? Fit::infeasible : Fit::not_found;
  } else if (is_best && search.goal.objective != Objective::margin) {
    Figure& least = search.goal.objective == Objective::time ? plan.time : plan.energy;
    least.lower_bound = least.value;
  }
  return plan;
}

}  // namespace

Plan solve(const Problem& problem, const Goal& goal, Effort effort) {
  const Stint stint = stint_of(problem, effort);
  Search search(problem, goal, stint.bound, stint.tolerance);
  const bool is_best = run_searches(search, stint);
  return write_plan(search, is_best);
}

}  // namespace triroute::plan
