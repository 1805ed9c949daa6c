#include <algorithm>
#include <limits>

#include "checker.hpp"
#include "exhaustive.hpp"
#include "problems.hpp"
#include "support/catch.hpp"

namespace triroute::plan::testing {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Problem with_targets(Maker& maker, const Shape& shape) {
  Problem problem = maker.problem(shape);
  maker.set_targets(problem, point_of(make_plan(problem, Effort::quick)));
  return problem;
}

/// The least objective among the points that fit; infinite where none does.
double optimum(const Problem& problem, const std::vector<Point>& points) {
  double least = kInfinity;
  for (const Point point : points)
    least = std::min(least, fits(problem, point) ? objective_of(problem, point) : kInfinity);
  return least;
}

double least_ratio(const Problem& problem, const std::vector<Point>& points) {
  double least = kInfinity;
  for (const Point point : points) least = std::min(least, ratio_of(problem, point));
  return least;
}

void check_bounds(const Problem& problem, const Plan& plan, const std::vector<Point>& points) {
  for (const Point point : points) {
    if (keeps(point.energy, problem.energy_budget)) REQUIRE(at_most(plan.time.lower_bound, point.time));
    if (keeps(point.time, problem.deadline)) REQUIRE(at_most(plan.energy.lower_bound, point.energy));
    if (plan.fit == Fit::infeasible) REQUIRE_FALSE(fits(problem, point));
  }
}

void check_optimal(const Shape& shape, unsigned seeds) {
  for (unsigned seed = 0; seed < share_of(seeds); ++seed) {
    Maker maker(seed);
    Problem problem = maker.problem(shape);
    const std::vector<Point> points = every_best_whole(problem);
    for (int round = 0; round < 6; ++round) {
      CAPTURE(seed, round);
      maker.set_targets(problem, points[maker.between(0, static_cast<int>(points.size()) - 1)]);
      const Plan plan = make_plan(problem, shape.lanes ? Effort::best : Effort::normal);
      REQUIRE(fault_in(problem, plan).empty());
      check_bounds(problem, plan, points);
      if (optimum(problem, points) < kInfinity) {
        REQUIRE(plan.fit == Fit::fits);
        REQUIRE(objective_of(problem, point_of(plan)) == Approx(optimum(problem, points)));
      } else {
        REQUIRE(plan.fit == Fit::infeasible);
        REQUIRE(same(ratio_of(problem, point_of(plan)), least_ratio(problem, points)));
      }
    }
  }
}

}  // namespace

TEST_CASE("no plan breaks a rule, or promises more than a run would keep") {
  const Shape shape =
      GENERATE(Shape{.jobs = 4, .most_slots = 6, .most_items = 60, .streams = true},
               Shape{.jobs = 5, .most_slots = 5, .most_items = 90, .most_grain = 8, .streams = true, .lanes = true},
               Shape{.jobs = 12, .most_slots = 3, .edge_chance = 0.15, .streams = true, .lanes = true},
               Shape{.jobs = 30, .devices = 6, .most_slots = 3, .edge_chance = 0},
               Shape{.jobs = 30, .devices = 5, .most_slots = 3, .edge_chance = 0.05},
               Shape{.jobs = 60, .most_slots = 2, .most_items = 5, .edge_chance = 0});
  for (unsigned seed = 0; seed < share_of(200); ++seed) {
    CAPTURE(shape.jobs, seed);
    Maker maker(seed);
    const Problem problem = with_targets(maker, shape);
    const std::string fault = fault_in(problem, make_plan(problem, seed % 4 == 0 ? Effort::normal : Effort::quick));
    CAPTURE(fault);
    REQUIRE(fault.empty());
  }
}

TEST_CASE("up to eight jobs on three devices get the plan that exhaustive search finds") {
  SECTION("eight with edges") { check_optimal({.jobs = 8}, 40); }
  SECTION("eight with few") { check_optimal({.jobs = 8, .edge_chance = 0.08}, 10); }
  SECTION("eight with none") { check_optimal({.jobs = 8, .edge_chance = 0}, 5); }
  SECTION("several slots") { check_optimal({.jobs = 6, .most_slots = 2}, 30); }
  SECTION("streams, widths and held devices") {
    check_optimal({.jobs = 5, .most_slots = 3, .edge_chance = 0.15, .streams = true, .lanes = true}, 100);
  }
}

TEST_CASE("divided jobs come close to the best division, and no bound passes it") {
  const Shape shape = GENERATE(Shape{.jobs = 1, .most_items = 60}, Shape{.jobs = 2, .most_items = 7},
                               Shape{.jobs = 3, .devices = 2, .most_items = 7, .edge_chance = 0.1, .streams = true},
                               Shape{.jobs = 2, .devices = 2, .most_slots = 2, .most_items = 5, .streams = true});
  int missed = 0;
  constexpr int kSeeds = 100;
  for (unsigned seed = 0; seed < share_of(kSeeds); ++seed) {
    CAPTURE(shape.jobs, seed);
    Maker maker(seed);
    const Problem problem = with_targets(maker, shape);
    const std::vector<Point> points = every_best_divided(problem);
    const Plan plan = make_plan(problem, Effort::normal);
    check_bounds(problem, plan, points);
    if (optimum(problem, {point_of(plan)}) > 1.05 * optimum(problem, points)) ++missed;
  }
  // The search sees split streams only in closed form, which is rough for so few items.
  CHECK(missed <= (shape.streams ? kSeeds / 5 : kSeeds / 50));
}

TEST_CASE("the prediction is what a run of the routes gives") {
  const bool streams = GENERATE(false, true);
  for (unsigned seed = 0; seed < share_of(200); ++seed) {
    CAPTURE(streams, seed);
    Maker maker(seed);
    Problem problem =
        maker.problem({.most_slots = 4, .most_items = 200, .most_grain = 12, .streams = streams, .lanes = true});
    const Plan plan = make_plan(problem, Effort::quick);
    const Point run = replay(problem, plan.routes);
    REQUIRE(plan.time.value == Approx(run.time));
    REQUIRE(plan.energy.value == Approx(run.energy));
  }
}

TEST_CASE("streams too long to follow are predicted closely") {
  for (unsigned seed = 0; seed < share_of(6); ++seed) {
    CAPTURE(seed);
    Problem problem = Maker(seed).problem({.jobs = 3, .edge_chance = 0});
    for (int index = 0; index < 3; ++index) {
      Job& job = problem.jobs[index];
      job = {70'001, 1 + 2 * index, 1, job.options};
      for (Option& option : job.options) option.time /= job.items;
      if (index > 0) job.needs = {{index - 1, 0.5, true}};
    }
    const Plan plan = make_plan(problem, Effort::quick);
    const double time = replay(problem, plan.routes).time;
    REQUIRE(at_most(time, plan.time.value));
    REQUIRE(plan.time.value == Approx(time).epsilon(1e-3));
  }
}

TEST_CASE("the same costs give the same plan") {
  const Shape shape = GENERATE(Shape{.most_slots = 4, .most_items = 500, .streams = true, .lanes = true},
                               Shape{.jobs = 40, .edge_chance = 0}, Shape{.jobs = 40, .edge_chance = 0.05});
  Maker maker(1);
  const Problem problem = with_targets(maker, shape);
  const std::vector<Route> first = make_plan(problem, Effort::normal).routes;
  const std::vector<Route> second = make_plan(Problem(problem), Effort::normal).routes;
  CHECK(std::equal(first.begin(), first.end(), second.begin(), second.end(), [](const Route& a, const Route& b) {
    return a.job == b.job && a.option == b.option && a.slot == b.slot && a.items == b.items && a.start == b.start;
  }));
}

TEST_CASE("the frontier is a run of sound plans, each slower and cheaper than the last") {
  for (unsigned seed = 0; seed < share_of(30); ++seed) {
    CAPTURE(seed);
    const Problem problem = Maker(seed).problem({.jobs = 3, .most_slots = 3, .most_items = 100});
    const std::vector<Plan> plans = frontier(problem, Effort::quick, 6);
    REQUIRE_FALSE(plans.empty());
    REQUIRE(plans.size() <= 6);
    for (std::size_t index = 0; index < plans.size(); ++index) {
      REQUIRE(fault_in(problem, plans[index]).empty());
      if (index == 0) continue;
      REQUIRE(plans[index].time.value > plans[index - 1].time.value);
      REQUIRE(plans[index].energy.value < plans[index - 1].energy.value);
    }
  }
}

TEST_CASE("the nearest targets are those that exhaustive search finds") {
  for (unsigned seed = 0; seed < share_of(40); ++seed) {
    CAPTURE(seed);
    Maker maker(seed);
    Problem problem = maker.problem({});
    const std::vector<Point> points = every_best_whole(problem);
    maker.set_targets(problem, points.front());
    const NearestTargets nearest = nearest_targets(problem, Effort::normal);
    const auto least = [&](Objective objective, std::optional<double> deadline, std::optional<double> budget) {
      return optimum({.deadline = deadline, .energy_budget = budget, .objective = objective}, points);
    };
    const Point none{kInfinity, kInfinity};
    CHECK(same(nearest.fastest.time, least(Objective::time, {}, {})));
    CHECK(same(nearest.cheapest.energy, least(Objective::energy, {}, {})));
    CHECK(same(nearest.keeping_energy.value_or(none).time, least(Objective::time, {}, problem.energy_budget)));
    CHECK(same(nearest.keeping_deadline.value_or(none).energy, least(Objective::energy, problem.deadline, {})));
  }
}

}  // namespace triroute::plan::testing
