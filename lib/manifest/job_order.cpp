#include "manifest/job_order.hpp"

#include <algorithm>

namespace triroute {
namespace {

struct Visit {
  int job;
  std::vector<int> needs;
  std::size_t next = 0;
};

[[noreturn]] void report_cycle(const std::vector<Job>& jobs, const std::vector<Visit>& path, int repeated) {
  constexpr std::ptrdiff_t kMostShown = 12;
  const auto start = std::ranges::find(path, repeated, &Visit::job);
  std::string cycle;
  for (auto visit = start; visit != path.end() && visit - start <= kMostShown; ++visit) {
    cycle += (visit - start < kMostShown ? jobs[visit->job].id() : "...") + " -> ";
  }
  throw Invalid(R"({}: these jobs wait for each other in a cycle: {}{}; remove one "after" or "from")",
                jobs[repeated].place, cycle, jobs[repeated].id());
}

/// Depth first, on a stack of its own because a chain may be a million jobs long.
std::vector<int> needs_first(const std::vector<Job>& jobs) {
  enum class State : char { unseen, open, placed };
  std::vector<State> states(jobs.size(), State::unseen);
  std::vector<int> order;
  std::vector<Visit> path;
  const auto enter = [&](int job) {
    if (states[job] == State::open) report_cycle(jobs, path, job);
    if (states[job] == State::placed) return;
    states[job] = State::open;
    path.push_back({job, jobs[job].needs()});
  };
  for (int root = 0; root < std::ssize(jobs); ++root) {
    for (enter(root); !path.empty();) {
      if (Visit& visit = path.back(); visit.next < visit.needs.size()) {
        enter(visit.needs[visit.next++]);
      } else {
        states[visit.job] = State::placed;
        order.push_back(visit.job);
        path.pop_back();
      }
    }
  }
  return order;
}

}  // namespace

std::pair<std::vector<Job>, std::vector<Job>> order_jobs(std::vector<Job> jobs, std::span<const int> wanted) {
  const std::vector<int> order = needs_first(jobs);
  if (wanted.empty() && std::ranges::is_sorted(order)) return {std::move(jobs), std::vector<Job>()};

  std::vector<bool> kept(jobs.size(), wanted.empty());
  for (const int job : wanted) kept[job] = true;
  for (std::size_t place = order.size(); place-- > 0;) {
    if (!kept[order[place]]) continue;
    for (const int need : jobs[order[place]].needs()) kept[need] = true;
  }

  std::vector<Job> chosen;
  std::vector<Job> rest;
  chosen.reserve(std::count(kept.begin(), kept.end(), true));
  std::vector<int> position(jobs.size());
  for (const int index : order) {
    position[index] = static_cast<int>(chosen.size());
    Job& job = (kept[index] ? chosen : rest).emplace_back(std::move(jobs[index]));
    for (int& need : job.after) need = position[need];
    for (Operand& operand : job.operands) {
      if (auto* from = std::get_if<FromSpec>(&operand.spec)) from->job = position[from->job];
    }
  }
  return {std::move(chosen), std::move(rest)};
}

}  // namespace triroute
