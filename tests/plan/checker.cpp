#include "checker.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace triroute::plan::testing {
namespace {

using Slot = std::pair<int, int>;

const Option& option_of(const Problem& problem, const Route& route) {
  return problem.jobs.at(route.job).options.at(route.option);
}

std::vector<Slot> slots_of(const Problem& problem, const Route& route) {
  const Option& option = option_of(problem, route);
  std::vector<Slot> slots;
  slots.reserve(option.width);
  for (int slot = 0; slot < option.width; ++slot) slots.emplace_back(option.device, route.slot + slot);
  for (int slot = 0; option.holds >= 0 && slot < problem.devices[option.holds].slots; ++slot) {
    slots.emplace_back(option.holds, slot);
  }
  return slots;
}

std::vector<std::vector<Route>> by_job(const Problem& problem, const std::vector<Route>& routes) {
  std::vector<std::vector<Route>> jobs(problem.jobs.size());
  for (const Route& route : routes) jobs.at(route.job).push_back(route);
  return jobs;
}

double energy_of(const Problem& problem, const std::vector<Route>& routes, double time) {
  double energy = problem.fixed_energy;
  std::set<int> on;
  for (const Route& route : routes) {
    const Option& option = option_of(problem, route);
    energy += route.items * option.energy + (route.pays_setup ? option.setup_energy : 0);
    on.insert({option.device, option.holds});
  }
  for (int device = 0; device < std::ssize(problem.devices); ++device) {
    if (on.contains(device) || problem.devices[device].always_on) energy += problem.devices[device].idle_power * time;
  }
  return energy;
}

std::string fault_in_job(const Problem& problem, const Job& job, const std::vector<Route>& routes) {
  std::int64_t items = 0;
  std::map<int, int> lanes;
  std::map<int, int> option_on;
  std::map<int, double> setup_end;
  for (const Route& route : routes) {
    const Option& option = option_of(problem, route);
    items += route.items;
    if (route.items <= 0) return "an empty route";
    if (route.slot < 0 || route.slot + option.width > problem.devices[option.device].slots) return "no such slot";
    if (route.pays_setup != (++lanes[route.option] == 1)) return "the set-up is not paid once, by the first route";
    if (option.max_lanes > 0 && lanes[route.option] > option.max_lanes) return "too many lanes for the option";
    if (option.holds < 0 && option_on.try_emplace(option.device, route.option).first->second != route.option) {
      return "two options on one device";
    }
    setup_end.try_emplace(route.option, route.start + option.setup);
    const double begin = std::max(route.start, setup_end[route.option]);
    if (!at_most(begin + route.items * option.time, route.finish)) return "a route too short for its items";
  }
  if (job.max_lanes > 0 && std::ssize(routes) > job.max_lanes) return "too many lanes for the job";
  return items == job.items ? "" : "items lost or repeated";
}

std::string fault_in_order(const Problem& problem, const std::vector<Route>& routes) {
  const auto jobs = by_job(problem, routes);
  std::vector<std::size_t> listed(jobs.size());
  std::map<Slot, double> free;
  for (const Route& route : routes) {
    if (route.start < problem.start) return "a route before the start";
    for (const Slot& slot : slots_of(problem, route)) {
      if (!at_most(free[slot], route.start)) return "two routes overlap on a slot";
      free[slot] = route.finish;
    }
    for (const Edge& edge : problem.jobs[route.job].needs) {
      if (listed[edge.from] < jobs[edge.from].size()) return "a route listed before one that it waits for";
      for (const Route& before : jobs[edge.from]) {
        const bool is_apart = option_of(problem, before).device != option_of(problem, route).device;
        const double arrival = before.finish + (is_apart ? edge.transfer : 0);
        if (!edge.streamed && !at_most(arrival, route.start)) return "an edge is broken";
      }
    }
    ++listed[route.job];
  }
  return "";
}

std::string fault_in_figures(const Problem& problem, const Plan& plan) {
  double end = problem.start;
  for (const Route& route : plan.routes) end = std::max(end, route.finish);
  if (!same(plan.time.value, end + problem.join)) return "the time is not that of the routes";
  if (!same(plan.energy.value, energy_of(problem, plan.routes, plan.time.value))) return "nor is the energy";
  if (plan.time.lower_bound > plan.time.value) return "the time is below its bound";
  if (plan.energy.lower_bound > plan.energy.value) return "the energy is below its bound";
  if ((plan.fit == Fit::fits) != fits(problem, point_of(plan))) return "the verdict is wrong";
  if (!at_most(replay(problem, plan.routes).time, plan.time.value)) return "the run would take longer than planned";
  return "";
}

/// Where and when an item's result was made.
struct Made {
  int device = 0;
  double time = 0;
};

class Replay {
 public:
  explicit Replay(const Problem& problem) : problem_(problem), made_(problem.jobs.size()) {}

  /// Deals each chunk to the route that can start it first, and of those to the one least far through its share.
  double run(const std::vector<Route>& routes) {
    const int index = routes.front().job;
    const Job& job = problem_.jobs[index];
    std::vector<double> clocks = begin(routes);
    std::vector<std::int64_t> done(routes.size());
    for (std::int64_t item = 0; item < job.items; item = std::ssize(made_[index])) {
      std::set<std::tuple<double, double, std::size_t, std::int64_t>> bids;
      for (std::size_t lane = 0; lane < routes.size(); ++lane) {
        const std::int64_t size = std::min(job.grain, routes[lane].items - done[lane]);
        double start = clocks[lane];
        for (const Edge& edge : job.needs) {
          if (edge.streamed)
            start = std::max(start, arrival(edge, item, size, option_of(problem_, routes[lane]).device));
        }
        if (size > 0) bids.emplace(start, 1.0 * done[lane] / routes[lane].items, lane, size);
      }
      const auto [start, progress, lane, size] = *bids.begin();
      const Option& option = option_of(problem_, routes[lane]);
      clocks[lane] = start + size * option.time;
      done[lane] += size;
      made_[index].insert(made_[index].end(), size, {option.device, clocks[lane]});
    }
    for (std::size_t lane = 0; lane < routes.size(); ++lane) {
      for (const Slot& slot : slots_of(problem_, routes[lane])) free_[slot] = clocks[lane];
    }
    return *std::max_element(clocks.begin(), clocks.end());
  }

 private:
  double arrival(const Edge& edge, std::int64_t first, std::int64_t count, int device) const {
    double time = 0;
    for (std::int64_t item = first; item < first + count; ++item) {
      const Made& made = made_[edge.from].at(item);
      time = std::max(time, made.time + (made.device == device ? 0 : edge.transfer));
    }
    return time;
  }

  /// When each route can begin on its items.
  std::vector<double> begin(const std::vector<Route>& routes) {
    std::vector<double> clocks;
    std::map<int, double> setup_end;
    for (const Route& route : routes) {
      const Option& option = option_of(problem_, route);
      double start = problem_.start;
      for (const Slot& slot : slots_of(problem_, route)) start = std::max(start, free_[slot]);
      for (const Edge& edge : problem_.jobs[route.job].needs) {
        if (!edge.streamed) start = std::max(start, arrival(edge, 0, problem_.jobs[edge.from].items, option.device));
      }
      if (route.pays_setup) setup_end[route.option] = start + option.setup;
      clocks.push_back(std::max(start, setup_end.at(route.option)));
    }
    return clocks;
  }

  const Problem& problem_;
  std::map<Slot, double> free_;
  std::vector<std::vector<Made>> made_;
};

}  // namespace

std::string fault_in(const Problem& problem, const Plan& plan) {
  const auto jobs = by_job(problem, plan.routes);
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    if (std::string fault = fault_in_job(problem, problem.jobs[job], jobs[job]); !fault.empty()) return fault;
  }
  const std::string fault = fault_in_order(problem, plan.routes);
  return fault.empty() ? fault_in_figures(problem, plan) : fault;
}

Point replay(const Problem& problem, const std::vector<Route>& routes) {
  const auto jobs = by_job(problem, routes);
  Replay replay(problem);
  double end = problem.start;
  for (std::size_t next = 0; next < routes.size(); next += jobs[routes[next].job].size()) {
    end = std::max(end, replay.run(jobs[routes[next].job]));
  }
  return {end + problem.join, energy_of(problem, routes, end + problem.join)};
}

double ratio_of(const Problem& problem, Point point) {
  return std::max(problem.deadline ? point.time / *problem.deadline : 0,
                  problem.energy_budget ? point.energy / *problem.energy_budget : 0);
}

double objective_of(const Problem& problem, Point point) {
  if (problem.objective == Objective::energy) return point.energy;
  const bool has_margins = problem.objective == Objective::margin && problem.deadline && problem.energy_budget;
  return has_margins ? ratio_of(problem, point) : point.time;
}

bool fits(const Problem& problem, Point point) {
  return keeps(point.time, problem.deadline) && keeps(point.energy, problem.energy_budget);
}

}  // namespace triroute::plan::testing
