#include <algorithm>

#include "checker.hpp"
#include "problems.hpp"
#include "support/catch.hpp"

namespace triroute::plan::testing {
namespace {

std::int64_t items_on(const Plan& plan, int job, int option) {
  std::int64_t items = 0;
  for (const Route& route : plan.routes) items += route.job == job && route.option == option ? route.items : 0;
  return items;
}

Plan sound_plan(const Problem& problem, Effort effort = Effort::normal) {
  Plan plan = make_plan(problem, effort);
  const std::string fault = fault_in(problem, plan);
  CAPTURE(fault);
  REQUIRE(fault.empty());
  return plan;
}

/// One job that is quick and costly on the first device, and slow and frugal on the second.
Problem fast_or_frugal() {
  return {.devices = {{}, {}}, .jobs = {{.items = 1000, .options = {{0, 0, 0.001, 0, 0.1}, {1, 0, 0.004, 0, 0.01}}}}};
}

/// Tasks cut from equal loads, one on each device, and at least as slow anywhere else: the best plan takes `load`.
Problem planted_loads(int devices, int tasks_each, double load) {
  Maker maker(7);
  Problem problem{.devices = std::vector<Device>(devices)};
  for (int home = 0; home < devices; ++home) {
    std::vector<double> cuts{0, load};
    for (int cut = 1; cut < tasks_each; ++cut) cuts.push_back(load * maker.between(1, 99'999) / 100'000);
    std::sort(cuts.begin(), cuts.end());
    for (int task = 0; task < tasks_each; ++task) {
      Job& job = problem.jobs.emplace_back();
      for (int device = 0; device < devices; ++device) {
        const double time = (cuts[task + 1] - cuts[task]) * (device == home ? 1 : 1 + maker.cost(0.5));
        job.options.push_back({.device = device, .time = time, .energy = time});
      }
    }
  }
  return problem;
}

}  // namespace

TEST_CASE("the reference mix uses all three devices") {
  const Plan plan = sound_plan(reference_mix(), GENERATE(Effort::quick, Effort::normal, Effort::best));
  CHECK(plan.fit == Fit::fits);
  CHECK(plan.time.value == 11);
  CHECK(plan.energy.value == 15);
  REQUIRE(plan.routes.size() == 3);
  for (const Route& route : plan.routes) CHECK(route.finish == std::vector{6, 8, 7}[route.job]);
}

TEST_CASE("the reference mix cannot fit on the CPU alone") {
  Problem problem = reference_mix();
  for (Job& job : problem.jobs) job.options.resize(1);
  const Plan plan = sound_plan(problem);
  CHECK(plan.fit == Fit::infeasible);
  CHECK(plan.time.value == 104);
  CHECK(plan.time.lower_bound == 104);
  CHECK_FALSE(nearest_targets(problem, Effort::normal).keeping_deadline);
}

TEST_CASE("each alternative says what the run would be") {
  const Problem problem = reference_mix();
  const auto points = alternatives(problem, make_plan(problem, Effort::normal));
  CHECK(points[1][0].time == 6 + 66 + 3);
  CHECK(points[1][0].energy == 4 + 48 + 4);
  CHECK(points[1][1].time == 11);
  CHECK(points[2][0].time == 6 + 29 + 3);
}

TEST_CASE("a job is split only where that pays") {
  Problem problem{.devices = {{}, {}}, .jobs = {{.items = 100, .options = {{0, 0, 1}, {1, 100, 20}}}}};
  CHECK(items_on(sound_plan(problem), 0, 1) == 0);
  problem.jobs[0].options[1] = {1, 10, 2};
  const Plan split = sound_plan(problem);
  CHECK(items_on(split, 0, 1) == 30);
  CHECK(split.time.value == 70);
}

TEST_CASE("each objective finds its own division") {
  Problem problem = fast_or_frugal();
  CHECK(items_on(sound_plan(problem), 0, 1) == 200);
  problem.energy_budget = 55;
  CHECK(items_on(sound_plan(problem), 0, 1) == 500);  // with no deadline, the fastest within the budget
  problem.deadline = 3;
  CHECK(items_on(sound_plan(problem), 0, 1) == 612);  // 4n / 3000 = (100 - 0.09n) / 55
  problem.objective = Objective::energy;
  CHECK(items_on(sound_plan(problem), 0, 1) == 750);
  problem.objective = Objective::time;
  CHECK(items_on(sound_plan(problem), 0, 1) == 500);
}

TEST_CASE("two limits that each could be kept are proved not to fit together") {
  Problem problem = fast_or_frugal();
  problem.deadline = 1.9;
  problem.energy_budget = 55;
  CHECK(sound_plan(problem).fit == Fit::infeasible);
  const NearestTargets nearest = nearest_targets(problem, Effort::normal);
  CHECK(nearest.keeping_energy.value().time == Approx(2));
  CHECK(nearest.keeping_deadline.value().energy == Approx(57.25));
}

TEST_CASE("a device whose idle power outweighs its help stays off") {
  Problem problem{.devices = {{.always_on = true}, {.idle_power = 50}}, .objective = Objective::energy};
  problem.jobs.assign(20, {.items = 10, .options = {{0, 0, 0.1, 0, 1}, {1, 0, 0.1, 0, 0.5}}});
  CHECK(sound_plan(problem).energy.value == Approx(200));
}

TEST_CASE("commands that hold an accelerator never share it") {
  Problem problem{.devices = {{.slots = 8}, {.idle_power = 2}, {.idle_power = 2}}};
  problem.jobs.assign(2, {.items = 3, .options = {{.time = 1, .holds = 1}, {.time = 1, .holds = 2}}});
  const Plan plan = sound_plan(problem);
  CHECK(plan.time.value == 3);
  CHECK(plan.energy.value == 12);
}

TEST_CASE("a pipeline on all of a CPU's cores takes its work over the cores") {
  const int cores = GENERATE(2, 16, 128);
  const std::int64_t items = GENERATE(100'000, 100'000'000);
  const Problem problem{.devices = {{.slots = cores}},
                        .jobs = {{items, 4, 0, {{.time = 0.003}}}, {items, 6, 0, {{.time = 0.001}}, {{0, 0, true}}}}};
  CHECK(make_plan(problem, Effort::normal).time.value == Approx(items * 0.004 / cores).epsilon(0.01));
}

TEST_CASE("jobs are spread over every core unless holding one back really gains") {
  Problem problem{.devices = {{.slots = 2}}};
  problem.jobs = {{.items = 1001, .options = {{.time = 1}}}, {.items = 1001, .options = {{.time = 1}}}};
  CHECK(sound_plan(problem).routes.size() == 4);
  for (Job& job : problem.jobs) job.options[0].setup = 100;
  CHECK(sound_plan(problem).time.value == 1101);
}

TEST_CASE("a set-up that cannot be paid in time proves that a budget cannot be kept") {
  Problem problem = fast_or_frugal();
  problem.devices[1].slots = 64;
  problem.jobs[0].options[1].setup = 2;
  problem.energy_budget = 55;
  CHECK(sound_plan(problem).time.lower_bound > 2);
  problem.deadline = 1.9;
  CHECK(sound_plan(problem).fit == Fit::infeasible);
}

TEST_CASE("a pipeline over two devices goes at the pace of the slower") {
  const std::int64_t items = GENERATE(1000, 1'000'000);
  const Problem problem{.devices = {{}, {}},
                        .jobs = {{items, 10, 0, {{0, 1, 2}}}, {items, 10, 0, {{1, 5, 1}}, {{0, 7, true}}}}};
  CHECK(make_plan(problem, Effort::normal).time.value == Approx(1 + 2 * items + 7 + 10).epsilon(1e-12));
}

TEST_CASE("HEFT's own example takes 73") { CHECK(sound_plan(heft_example()).time.value == 73); }

TEST_CASE("hundreds of tasks come close to a planted optimum") {
  Problem problem = planted_loads(8, 30, 1000);
  CHECK(sound_plan(problem).time.value < 1010);
  if (kFewCases) return;
  const Plan fastest = sound_plan(problem, Effort::best);
  CHECK(fastest.time.value < 1003);
  CHECK(fastest.time.lower_bound == Approx(1000).epsilon(1e-3));

  problem.objective = Objective::energy;
  problem.deadline = 1005;
  const Plan cheapest = sound_plan(problem, Effort::best);
  CHECK(cheapest.fit == Fit::fits);
  CHECK(cheapest.energy.value < 8000 * 1.003);
}

TEST_CASE("a hundred thousand jobs are planned and explained") {
  const int items = GENERATE(1, 50);
  const bool chained = GENERATE(false, true);
  Maker maker(3);
  Problem problem{.devices = {{.slots = 16}, {.slots = 2}}};
  for (int job = 0; job < static_cast<int>(share_of(100'000)); ++job) {
    problem.jobs.push_back({.items = items, .options = {{0, 0, 1 + maker.cost(4)}, {1, 0.1, 0.2 + maker.cost(1)}}});
    if (chained && job > 1000) problem.jobs.back().needs.push_back({job - maker.between(1, 1000), 0.5});
  }
  const Plan plan = make_plan(problem, Effort::quick);
  CHECK(plan.time.value < 1.25 * plan.time.lower_bound);
  const auto points = alternatives(problem, plan);
  CHECK(std::all_of(points.begin(), points.end(), [&](const std::vector<Point>& own) {
    return own.size() == 2 && at_most(plan.time.value, own[0].time) && at_most(plan.time.value, own[1].time);
  }));
}

TEST_CASE("problems with nothing to do, or nothing to pay, have plans") {
  Problem problem{.devices = {{.slots = 4}, {}}, .start = 1, .join = 2, .energy_budget = 0};
  CHECK(sound_plan(problem).time.value == 3);
  problem.jobs.assign(GENERATE(1, 40), {.items = GENERATE(1, 100), .options = {{.device = 0}, {.device = 1}}});
  CHECK(sound_plan(problem).time.value == 3);
  problem.deadline = 0;
  CHECK(sound_plan(problem).fit == Fit::infeasible);
}

}  // namespace triroute::plan::testing
