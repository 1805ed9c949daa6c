#include "plan/sweep.hpp"

#include <numeric>

namespace triroute::plan {

Sweeper::Sweeper(const Problem& problem, const Tasks& tasks)
    : problem_(problem), tasks_(tasks), devices_(problem.devices.size()) {
  double horizon = std::numeric_limits<float>::min();
  for (const Way& way : tasks.ways()) horizon += way.time;
  auto& [forward, backward] = links_;
  forward.first = offsets_of(problem.jobs, [](const Job& job) { return job.needs.size(); });
  backward.first.resize(forward.first.size());
  for (const Job& job : problem.jobs) {
    for (const Edge& edge : job.needs) {
      horizon += edge.transfer;
      ++backward.first[edge.from];
    }
  }
  tick_ = std::ldexp(1.0, std::ilogb(horizon) - 56);
  // No length is zero, so the order of starts is always one that respects the edges.
  for (const Way& way : tasks.ways()) lengths_.push_back(std::max<Tick>(1, std::llround(way.time / tick_)));

  std::partial_sum(backward.first.begin(), backward.first.end(), backward.first.begin());
  backward.all.resize(forward.first.back());
  for (int task = 0; task < tasks.size(); ++task) {
    for (const Edge& edge : problem.jobs[task].needs) {
      const Tick transfer = std::llround(edge.transfer / tick_);
      forward.all.push_back({edge.from, transfer});
      backward.all[--backward.first[edge.from]] = {task, transfer};
    }
  }
}

void Sweeper::begin(Schedule& schedule) {
  for (std::size_t device = 0; device < devices_.size(); ++device) {
    devices_[device].reset(problem_.devices[device].slots);
  }
  schedule.finish.resize(tasks_.size());
  schedule.end = 0;
  schedule.energy = 0;
  work_ += 4 * std::ssize(devices_);
}

Occupancy::Opening Sweeper::find(const Schedule& schedule, int task, int way) {
  const int device = tasks_.way(way).device;
  work_ += 7 + std::ssize(before(task, schedule.backward)) / 2;
  return devices_[device].find(ready(schedule, task, device), lengths_[way]);
}

void Sweeper::place(Schedule& schedule, int task, Occupancy::Opening opening) {
  const int way = schedule.ways[task];
  devices_[tasks_.way(way).device].take(opening, lengths_[way]);
  schedule.finish[task] = opening.start + lengths_[way];
  schedule.end = std::max(schedule.end, schedule.finish[task]);
  schedule.energy += tasks_.way(way).energy;
  work_ += 14;
}

}  // namespace triroute::plan
