#include "plan/recipe.hpp"

#include "plan/model.hpp"

namespace triroute::plan {
namespace {

std::vector<int> longest_chain_first(const Problem& problem) {
  std::vector<double> durations(problem.jobs.size(), kNever);
  for (std::size_t index = 0; index < durations.size(); ++index) {
    const Job& job = problem.jobs[index];
    for (const Option& option : job.options) {
      durations[index] = std::min(durations[index], spread_time(problem, job, option));
    }
  }
  std::vector<double> keys = tails_of(problem, durations);
  for (std::size_t index = 0; index < keys.size(); ++index) {
    // A job that nothing waits for and that can be spread anywhere goes last, to level what the others leave.
    const Job& job = problem.jobs[index];
    const bool levels = keys[index] == 0 && chunks_of(job) > 1 && job.max_lanes == 0 && job.options.size() > 1;
    keys[index] = levels ? 0 : -(keys[index] + durations[index]);
  }
  // Keys may tie or cross along an edge only by that rule; a job must never follow one that needs it.
  for (std::size_t index = keys.size(); index-- > 0;) {
    for (const Edge& edge : problem.jobs[index].needs) keys[edge.from] = std::min(keys[edge.from], keys[index]);
  }
  return order_by(keys);
}

}  // namespace

Recipe::Recipe(const Problem& problem)
    : problem_(&problem),
      first_option_(std::make_shared<std::vector<int>>(option_offsets(problem))),
      order_(longest_chain_first(problem)),
      allowances_(first_option_->back()),
      shares_(allowances_.size()) {}

void Recipe::note_shares(std::span<const Route> routes) {
  std::fill(shares_.begin(), shares_.end(), 0);
  for (const Route& route : routes) shares_[(*first_option_)[route.job] + route.option] += route.items;
  for (std::size_t job = 0; job < order_.size(); ++job) {
    const std::int64_t grain = problem_->jobs[job].grain;
    for (int option = (*first_option_)[job]; grain > 1 && option < (*first_option_)[job + 1]; ++option) {
      shares_[option] = divide_up(shares_[option], grain);
    }
  }
}

void Recipe::allow(int job, int option, std::int64_t chunks) {
  const int options = static_cast<int>(count(job));
  if (options == 1) return;
  bool any_open = false;
  bool any_allowed = false;
  for (int other = 0; other < options; ++other) {
    any_open = any_open || (other != option && at(job, other).chunks == Allowance::kAll);
    any_allowed = any_allowed || (other != option && at(job, other).chunks > 0);
  }
  for (int other = 0; !any_open && other < options; ++other) {
    if (!any_allowed || at(job, other).chunks > 0) cap(job, other, Allowance::kAll);
  }
  cap(job, option, std::max<std::int64_t>(chunks, 0));
}

void Recipe::limit_lanes(int job, int lanes) {
  const int limit = lanes < most_lanes(*problem_, problem_->jobs[job]) ? lanes : Allowance().lanes;
  for (int option = 0; option < static_cast<int>(count(job)); ++option) at(job, option).lanes = limit;
}

bool Recipe::is_narrowed() const {
  return std::any_of(allowances_.begin(), allowances_.end(),
                     [](Allowance each) { return each.lanes < Allowance().lanes; });
}

void Recipe::avoid(int device) {
  for (int job = 0; job < std::ssize(order_); ++job) {
    const std::vector<Option>& options = problem_->jobs[job].options;
    for (int option = 0; option < std::ssize(options); ++option) {
      const bool is_there = options[option].device == device || options[option].holds == device;
      if (is_there && at(job, option).chunks > 0) allow(job, option, 0);
    }
  }
}

void Recipe::gather(int device) {
  for (int job = 0; job < std::ssize(order_); ++job) {
    open_only(job, [&](int option) { return problem_->jobs[job].options[option].device == device; });
  }
}

void Recipe::imitate(std::span<const Route> routes) {
  note_shares(routes);
  order_.clear();
  for (; !routes.empty(); routes = routes.subspan(first_job_of(routes).size())) {
    const int job = order_.emplace_back(routes.front().job);
    open_only(job, [&](int option) { return share(job, option) > 0; });
  }
}

void Recipe::move(int job, int place) {
  const auto from = std::find(order_.begin(), order_.end(), job);
  const auto to = order_.begin() + place;
  std::vector<char> moves(order_.size());
  moves[job] = 1;
  if (to < from) {
    for (auto mover = from; mover != to; --mover) {
      for (const Edge& edge : problem_->jobs[*mover].needs) moves[edge.from] |= moves[*mover];
    }
    std::stable_partition(to, from + 1, [&](int other) { return moves[other]; });
  } else {
    for (auto other = from + 1; other <= to; ++other) {
      for (const Edge& edge : problem_->jobs[*other].needs) moves[*other] |= moves[edge.from];
    }
    std::stable_partition(from, to + 1, [&](int other) { return !moves[other]; });
  }
}

}  // namespace triroute::plan
