#include "problems.hpp"

#include <array>

namespace triroute::plan::testing {

Problem Maker::problem(const Shape& shape) {
  Problem problem;
  for (int device = 0; device < shape.devices; ++device) {
    problem.devices.push_back({between(1, shape.most_slots), chance(0.5) ? cost(1) : 0, device == 0});
  }
  for (double* overhead : {&problem.start, &problem.fixed_energy, &problem.join}) *overhead = chance(0.5) ? cost(3) : 0;
  for (int index = 0; index < shape.jobs; ++index) {
    Job job{between(1, shape.most_items), between(1, shape.most_grain), shape.lanes && chance(0.2) ? between(1, 3) : 0};
    const int stream = shape.streams && index > 0 && chance(0.6) ? between(0, index - 1) : -1;
    if (stream >= 0) job.items = problem.jobs[stream].items;
    for (int from = 0; from < index; ++from) {
      if (from == stream || chance(shape.edge_chance)) job.needs.push_back({from, cost(6), from == stream});
    }
    const int sure = between(0, shape.devices - 1);
    for (int device = 0; device < shape.devices; ++device) {
      if (device == sure || chance(0.8)) job.options.push_back(option(problem, shape, device, job.items));
      if (shape.lanes && chance(0.15)) job.options.push_back(option(problem, shape, device, job.items));
    }
    problem.jobs.push_back(job);
  }
  return problem;
}

Option Maker::option(const Problem& problem, const Shape& shape, int device, std::int64_t items) {
  Option option{device, chance(0.5) ? cost(4) : 0, cost(20) / items, chance(0.5) ? cost(4) : 0, cost(20) / items};
  if (!shape.lanes) return option;
  if (chance(0.25)) option.width = between(1, problem.devices[device].slots);
  if (chance(0.25)) option.max_lanes = between(1, 3);
  if (const int held = between(0, shape.devices - 1); held != device && chance(0.3)) option.holds = held;
  return option;
}

void Maker::set_targets(Problem& problem, Point point) {
  problem.objective = static_cast<Objective>(between(0, 2));
  problem.deadline = chance(0.75) ? std::optional(point.time * (0.8 + cost(0.8))) : std::nullopt;
  problem.energy_budget = chance(0.75) ? std::optional(point.energy * (0.7 + cost(0.6))) : std::nullopt;
}

Problem reference_mix() {
  return {.devices = {{.always_on = true}, {}, {}},
          .jobs = {{.items = 48, .options = {{0, 0, 0.125, 1, 0.0625}}},
                   {.items = 768, .options = {{0, 6, 0.078125, 0, 0.0625}, {1, 2, 0.0078125, 1, 0.0078125}}},
                   {.items = 184, .options = {{0, 6, 0.125, 0, 0.125}, {2, 1.25, 0.03125, 1.125, 0.015625}}}},
          .join = 3,
          .deadline = 30,
          .energy_budget = 20};
}

Problem heft_example() {
  const std::vector<std::array<double, 3>> times{{14, 16, 9}, {13, 19, 18}, {11, 13, 19}, {13, 8, 17},  {12, 13, 10},
                                                 {13, 16, 9}, {7, 15, 11},  {5, 11, 14},  {18, 12, 20}, {21, 7, 16}};
  const std::vector<std::vector<Edge>> needs{{},
                                             {{0, 18}},
                                             {{0, 12}},
                                             {{0, 9}},
                                             {{0, 11}},
                                             {{0, 14}},
                                             {{2, 23}},
                                             {{1, 19}, {3, 27}, {5, 15}},
                                             {{1, 16}, {3, 23}, {4, 13}},
                                             {{6, 17}, {7, 11}, {8, 13}}};
  Problem problem{.devices = {{}, {}, {}}};
  for (std::size_t job = 0; job < times.size(); ++job) {
    const auto& time = times[job];
    problem.jobs.push_back({.options = {{0, 0, time[0]}, {1, 0, time[1]}, {2, 0, time[2]}}, .needs = needs[job]});
  }
  return problem;
}

}  // namespace triroute::plan::testing
