#include "exhaustive.hpp"

#include <algorithm>
#include <array>

#include "checker.hpp"

namespace triroute::plan::testing {
namespace {

bool is_matched(const std::vector<Point>& front, Point point) {
  return std::any_of(front.begin(), front.end(),
                     [&](Point other) { return other.time <= point.time && other.energy <= point.energy; });
}

void add_to(std::vector<Point>& front, Point point) {
  if (is_matched(front, point)) return;
  std::erase_if(front, [&](Point other) { return point.time <= other.time && point.energy <= other.energy; });
  front.push_back(point);
}

constexpr int kMostDevices = 3;
constexpr int kMostSlots = 4;
constexpr int kMostJobs = 8;

struct State {
  std::array<std::array<double, kMostSlots>, kMostDevices> free{};
  std::array<bool, kMostDevices> on{};
  std::array<bool, kMostJobs> placed{};
  std::array<int, kMostJobs> device{};
  std::array<double, kMostJobs> finish{};
  double end = 0;
  double energy = 0;
};

State with(const Problem& problem, State state, int job, const Option& option, int slot) {
  const auto own = state.free.at(option.device).begin() + slot;
  double start = std::max(problem.start, *std::max_element(own, own + option.width));
  if (option.holds >= 0) {
    start = std::max(start, *std::max_element(state.free[option.holds].begin(), state.free[option.holds].end()));
  }
  double fed = 0;
  for (const Edge& edge : problem.jobs[job].needs) {
    const double arrival = state.finish[edge.from] + (state.device[edge.from] == option.device ? 0 : edge.transfer);
    (edge.streamed ? fed : start) = std::max(edge.streamed ? fed : start, arrival);
  }
  const double finish = std::max(start + option.setup, fed) + option.time;
  std::fill_n(own, option.width, finish);
  if (option.holds >= 0) state.free[option.holds].fill(finish);
  state.on[option.device] = state.on[option.holds >= 0 ? option.holds : option.device] = state.placed.at(job) = true;
  state.device[job] = option.device;
  state.finish[job] = finish;
  state.end = std::max(state.end, finish);
  state.energy += option.setup_energy + option.energy;
  return state;
}

/// Any plan can be listed in the order in which its jobs finish, so only such orders are tried.
void extend(const Problem& problem, const State& state, int left, std::vector<Point>& front) {
  Point point{std::max(state.end, problem.start) + problem.join, problem.fixed_energy + state.energy};
  for (std::size_t device = 0; device < problem.devices.size(); ++device) {
    if (state.on[device] || problem.devices[device].always_on)
      point.energy += problem.devices[device].idle_power * point.time;
  }
  if (left == 0) return add_to(front, point);
  if (is_matched(front, point)) return;
  for (int job = 0; job < std::ssize(problem.jobs); ++job) {
    const auto& needs = problem.jobs[job].needs;
    if (state.placed[job] || !std::all_of(needs.begin(), needs.end(), [&](Edge e) { return state.placed[e.from]; }))
      continue;
    for (const Option& option : problem.jobs[job].options) {
      for (int slot = 0; slot + option.width <= problem.devices[option.device].slots; ++slot) {
        const State next = with(problem, state, job, option, slot);
        if (next.finish[job] >= state.end) extend(problem, next, left - 1, front);
      }
    }
  }
}

/// Gives some of the `left` items of a job to one lane, and the rest to the lanes after it.
void divide(const Problem& problem, Route lane, std::int64_t left, std::vector<Route>& routes,
            std::vector<Point>& front) {
  if (left == 0 && lane.job + 1 == std::ssize(problem.jobs)) return add_to(front, replay(problem, routes));
  if (left == 0) return divide(problem, {.job = lane.job + 1}, problem.jobs[lane.job + 1].items, routes, front);
  const auto& options = problem.jobs[lane.job].options;
  if (lane.option == std::ssize(options)) return;
  Route next = lane;
  if (++next.slot == problem.devices[options[lane.option].device].slots) next = {lane.job, lane.option + 1};
  divide(problem, next, left, routes, front);
  lane.pays_setup = routes.empty() || routes.back().job != lane.job || routes.back().option != lane.option;
  for (lane.items = 1; lane.items <= left; ++lane.items) {
    routes.push_back(lane);
    divide(problem, next, left - lane.items, routes, front);
    routes.pop_back();
  }
}

}  // namespace

std::vector<Point> every_best_whole(const Problem& problem) {
  std::vector<Point> front;
  extend(problem, {}, static_cast<int>(problem.jobs.size()), front);
  return front;
}

std::vector<Point> every_best_divided(const Problem& problem) {
  std::vector<Point> front;
  std::vector<Route> routes;
  divide(problem, {}, problem.jobs.front().items, routes, front);
  return front;
}

}  // namespace triroute::plan::testing
