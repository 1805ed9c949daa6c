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

/// Whether the exact search is promised to finish. Wide lanes on many slots have too many places to stand.
bool is_tiny(const Problem& problem) {
  const auto has_few_places = [&](const Job& job) {
    return std::all_of(job.options.begin(), job.options.end(), [&](const Option& option) {
      return option.width == 1 || problem.devices[option.device].slots <= 4;
    });
  };
  return problem.jobs.size() <= 8 && problem.devices.size() <= 3 &&
         std::all_of(problem.jobs.begin(), problem.jobs.end(), has_few_places);
}

Stint stint_of(const Problem& problem, Effort effort) {
  constexpr std::int64_t kToFinish = 200'000'000;  // seldom is a thousandth of it needed
  const std::int64_t jobs = std::ssize(problem.jobs);
  const std::int64_t options = option_offsets(problem).back();
  if (effort == Effort::quick) return {50'000 + 300 * jobs, 20'000 + 20 * options, 500'000, 1e-2};
  if (effort == Effort::normal) {
    const std::int64_t search = 250'000 + 15'000 * std::min<std::int64_t>(jobs, 1000) + 1000 * jobs;
    return {search, search / 8 + 30 * options, is_tiny(problem) ? kToFinish : search / 2, 1e-3};
  }
  const std::int64_t search = 450'000'000 + 3000 * jobs;
  return {search, search / 40 + 100 * options, is_tiny(problem) ? kToFinish : search / 8, 1e-6};
}

/// Whether searching with every job left whole is likely to give the best plan.
bool is_mostly_whole(const Search& search) {
  const Problem& problem = search.problem;
  const double brief = (search.bounds.least_time() - problem.start - problem.join) / 8;
  return suits_tasks(problem) && std::all_of(problem.jobs.begin(), problem.jobs.end(), [&](const Job& job) {
           const auto is_brief = [&](const Option& option) { return whole_time(job, option) < brief; };
           return chunks_of(job) == 1 || job.max_lanes == 1 ||
                  std::any_of(job.options.begin(), job.options.end(), is_brief);
         });
}

/// True if the best plan is proved to be the best there is.
bool run_searches(Search& search, const Stint& stint) {
  const Problem& problem = search.problem;
  if (problem.jobs.empty()) return true;
  const bool as_tasks = is_mostly_whole(search);
  // Ahead of the searches for tasks, the list search only has to find a start and the devices worth switching on.
  const std::int64_t warm_up =
      std::min<std::int64_t>(stint.search / 20, 1000 * std::int64_t{option_offsets(problem).back()});
  const bool is_warm_up = as_tasks || suits_exact_search(problem);
  search_lists(search, Steps(is_warm_up ? warm_up : stint.search));
  if (suits_exact_search(problem) && search_exactly(search, Steps(stint.exact))) return true;
  if (as_tasks) {
    const auto has_edges = [](const Job& job) { return !job.needs.empty(); };
    const bool is_graph = std::any_of(problem.jobs.begin(), problem.jobs.end(), has_edges);
    (is_graph ? search_graph : search_loads)(search, Tasks(search), Steps(stint.search));
  } else if (is_warm_up) {
    search_lists(search, Steps(stint.search));
  }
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
