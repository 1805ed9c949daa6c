#include "plan/model.hpp"

#include <numeric>

namespace triroute::plan {

std::vector<char> surely_powered(const Problem& problem) {
  std::vector<char> powered;
  powered.reserve(problem.devices.size());
  for (const Device& device : problem.devices) powered.push_back(device.always_on);
  for (const Job& job : problem.jobs) {
    for (const int device : {job.options.front().device, job.options.front().holds}) {
      const auto needs_it = [&](const Option& option) { return option.device == device || option.holds == device; };
      if (device >= 0 && std::all_of(job.options.begin(), job.options.end(), needs_it)) powered[device] = 1;
    }
  }
  return powered;
}

double idle_power_of(const Problem& problem, const std::vector<char>& powered) {
  double power = 0;
  for (std::size_t index = 0; index < powered.size(); ++index) {
    const Device& device = problem.devices[index];
    if (powered[index] || device.always_on) power += device.idle_power;
  }
  return power;
}

std::vector<double> tails_of(const Problem& problem, const std::vector<double>& durations) {
  std::vector<double> tails(problem.jobs.size());
  for (std::size_t job = tails.size(); job-- > 0;) {
    for (const Edge& edge : problem.jobs[job].needs) {
      tails[edge.from] = std::max(tails[edge.from], durations[job] + tails[job]);
    }
  }
  return tails;
}

std::vector<int> order_by(const std::vector<double>& keys) {
  std::vector<int> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return keys[a] < keys[b]; });
  return order;
}

}  // namespace triroute::plan
