#include "plan/model.hpp"

#include <numeric>

namespace triroute::plan {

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
