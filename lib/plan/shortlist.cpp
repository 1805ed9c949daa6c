#include "plan/shortlist.hpp"

namespace triroute::plan {
namespace {

/// The value at a rank, or else the largest that is finite.
double ranked(std::vector<double> values, std::size_t rank) {
  std::erase(values, kNever);
  const auto place = values.begin() + std::min(rank, values.size() - 1);
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

}  // namespace

Shortlist::Shortlist(const Tasks& tasks, int devices, double longest) {
  std::vector<double> regrets;
  regrets.reserve(tasks.ways().size());
  for (int task = 0; task < tasks.size(); ++task) {
    double shortest = kNever;
    for (const Way& way : tasks.ways_of(task)) shortest = std::min(shortest, way.time);
    for (const Way& way : tasks.ways_of(task)) {
      regrets.push_back(way.time <= std::max(longest, shortest) ? way.price : kNever);
    }
    const std::span own = std::span(regrets).subspan(tasks.first_way(task));
    const double least = *std::min_element(own.begin(), own.end());
    for (double& regret : own) regret -= least;
    least_price_ += least;
  }
  // Each task's cheapest way has no regret, so these ranks count on from the number of tasks.
  close_call_ = ranked(regrets, tasks.size() + 4 * devices);
  const double most = ranked(regrets, tasks.size() + tasks.size() * 3 / 4 + 10 * devices);
  for (int task = 0; task < tasks.size(); ++task) {
    for (int index = tasks.first_way(task); index < tasks.first_way(task + 1); ++index) {
      const Way& way = tasks.way(index);
      if (regrets[index] <= most) entries_.push_back({task, index, way.device, way.time, way.energy});
    }
    first_.push_back(static_cast<int>(entries_.size()));
  }
}

}  // namespace triroute::plan
