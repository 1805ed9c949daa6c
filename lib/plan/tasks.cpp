#include "plan/tasks.hpp"

namespace triroute::plan {

bool suits_tasks(const Problem& problem) {
  const auto takes_one_slot = [](const Option& option) { return option.width == 1 && option.holds < 0; };
  return std::all_of(problem.jobs.begin(), problem.jobs.end(), [&](const Job& job) {
    return std::all_of(job.options.begin(), job.options.end(), takes_one_slot);
  });
}

Tasks::Tasks(const Search& search) : problem_(search.problem), first_way_{0} {
  std::vector<char> usable(problem_.devices.size(), !search.goal.minds_energy());
  for (const Route& route : search.routes()) usable[problem_.jobs[route.job].options[route.option].device] = 1;
  for (std::size_t index = 0; index < usable.size(); ++index) {
    const Device& device = problem_.devices[index];
    if (device.always_on || device.idle_power == 0) usable[index] = 1;
  }
  idle_power_ = idle_power_of(problem_, usable);
  const Relaxed& guide = search.bounds.guide();
  std::vector<double> loads(usable.size());
  std::size_t numbered = 0;
  for (const Job& job : problem_.jobs) {
    for (int index = 0; index < std::ssize(job.options); ++index, ++numbered) {
      const Option& option = job.options[index];
      const Way way{index, option.device, whole_time(job, option), whole_energy(job, option), guide.costs[numbered]};
      loads[way.device] += guide.shares[numbered] * way.time / problem_.devices[way.device].slots;
      if (usable[way.device]) ways_.push_back(way);
    }
    first_way_.push_back(static_cast<int>(ways_.size()));
  }
  relaxed_end_ = *std::max_element(loads.begin(), loads.end());
}

int Tasks::way_of(const Route& route) const {
  int index = first_way_[route.job];
  while (ways_[index].option != route.option) ++index;
  return index;
}

Point Tasks::point(double end, double task_energy) const {
  const double time = problem_.start + end + problem_.join;
  return {time, problem_.fixed_energy + task_energy + idle_power_ * time};
}

}  // namespace triroute::plan
