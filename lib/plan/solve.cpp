#include "plan/solve.hpp"

#include <cmath>

#include "plan/list_search.hpp"

namespace triroute::plan {
namespace {

Figure figure_of(double value, double bound) {
  return {value, std::abs(value - bound) <= 10 * kRounding * value ? value : bound};
}

Plan write_plan(const Search& search) {
  Timeline timeline(search.problem, Timeline::Streams::replayed);
  timeline.add_jobs(search.routes());
  const Point point = timeline.point();
  const auto if_kept = [](double value, std::optional<double> limit) {
    return keeps(value, limit) ? limit : std::nullopt;
  };
  Plan plan{Fit::fits, timeline.routes(),
            figure_of(point.time, search.bounds.least_time(if_kept(point.energy, search.goal.budget))),
            figure_of(point.energy, search.bounds.least_energy(if_kept(point.time, search.goal.deadline)))};
  if (!search.goal.score(point).fits()) plan.fit = search.bounds.rules_out_a_fit() ? Fit::infeasible : Fit::not_found;
  return plan;
}

}  // namespace

Plan solve(const Problem& problem, const Goal& goal, Effort effort) {
  const std::int64_t size = option_offsets(problem).back();
  const std::int64_t steps = effort == Effort::best ? 100'000'000 : effort == Effort::normal ? 300'000 : 50'000;
  Search search(problem, goal, steps / 10 + 20 * size, 1e-3);
  if (!problem.jobs.empty()) search_lists(search, Steps(steps));
  return write_plan(search);
}

}  // namespace triroute::plan
