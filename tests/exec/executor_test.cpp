#include <algorithm>
#include <map>
#include <numeric>
#include <random>

#include "exec/loop.hpp"
#include "plan/planner.hpp"
#include "support/catch.hpp"

using namespace triroute;
using namespace triroute::exec;

namespace {

/// Jobs and devices that exist only as numbers, and a performer that takes as long as those say.
struct World final : Performer {
  struct Done {
    Task task;
    double start;
    double finish;
  };

  Layout layout;
  std::vector<Cost> costs;
  std::map<int, double> slowness;          ///< by candidate
  std::map<int, std::int64_t> lost_after;  ///< by candidate: items
  double bytes_per_item = 0;
  std::vector<Done> done;

  int add_candidate(const Layout::Candidate& candidate, double time, double setup = 0, double energy = 0) {
    layout.candidates.push_back(candidate);
    costs.push_back({.evidence = Evidence::machine_file, .setup = setup, .time = time, .energy = energy});
    return static_cast<int>(costs.size()) - 1;
  }

  Outcome perform(const Task& task, const Clock& clock) override {
    Outcome outcome{.start = clock(), .finish = clock()};
    if (task.kind == Task::Kind::finish) return outcome;
    const Cost& cost = costs[task.candidate];
    const auto left = lost_after.find(task.candidate);
    if (left != lost_after.end()) left->second -= task.range.count;
    if (left != lost_after.end() && left->second < 0) {
      outcome.status = Outcome::Status::device_failed;
      outcome.cause = "lost";
      return outcome;
    }
    const double factor = slowness.contains(task.candidate) ? slowness[task.candidate] : 1;
    outcome.finish += task.kind == Task::Kind::prepare ? cost.setup : cost.time * factor * task.range.count;
    outcome.energy = cost.energy * task.range.count;
    outcome.result_bytes = bytes_per_item * task.range.count;
    outcome.tally.completed = task.range.count;
    done.push_back({task, outcome.start, outcome.finish});
    return outcome;
  }

  void cancel() override {}

  /// The planner's schedule for the allowed candidates.
  Schedule planned() const {
    plan::Problem problem;
    std::vector<std::vector<int>> candidates(layout.jobs.size());
    for (const Layout::Device& device : layout.devices) problem.devices.push_back({device.slots});
    for (const Layout::Job& job : layout.jobs)
      problem.jobs.push_back({.items = job.items, .grain = job.grain, .max_lanes = job.max_lanes, .needs = job.needs});
    for (int index = 0; index < std::ssize(costs); ++index) {
      const Layout::Candidate& candidate = layout.candidates[index];
      if (!candidate.allowed) continue;
      candidates[candidate.job].push_back(index);
      problem.jobs[candidate.job].options.push_back({.device = candidate.device,
                                                     .setup = costs[index].setup,
                                                     .time = costs[index].time,
                                                     .width = candidate.width});
    }
    const plan::Plan plan = plan::make_plan(problem, plan::Effort::quick);
    Schedule schedule{.costs = costs, .end = plan.time.value};
    for (const plan::Route& route : plan.routes)
      schedule.shares.push_back({candidates[route.job][route.option], route.slot, route.items, route.finish});
    return schedule;
  }

  RunRecord run(Schedule schedule, std::function<std::optional<Schedule>(const RunRecord&)> replan = {}) {
    return run_in_virtual_time({layout, std::move(schedule), blank_record(layout), *this, std::move(replan)});
  }

  std::int64_t items_on(int candidate) const {
    return std::accumulate(done.begin(), done.end(), std::int64_t{0}, [&](std::int64_t sum, const Done& each) {
      return sum + (each.task.candidate == candidate ? each.task.range.count : 0);
    });
  }
};

struct Variety {
  bool streams = false;
  bool pooled = false;
  bool faults = false;
};

World random_world(unsigned seed, Variety variety) {
  std::mt19937 random(seed);
  const auto upto = [&](int most) { return static_cast<int>(random() % (most + 1)); };
  World world;
  for (int device = upto(2); device >= 0; --device) world.layout.devices.push_back({1 + upto(2), variety.pooled});
  const int jobs = 1 + upto(5);
  for (int index = 0; index < jobs; ++index) {
    Layout::Job job{.items = upto(2) == 0 ? 1 : 2 + upto(40),
                    .grain = variety.streams ? 1 : 1 + upto(3),
                    .max_lanes = upto(3) == 0 ? 2 : 0};
    for (int from = 0; from < index; ++from) {
      const bool streamed =
          variety.streams && upto(1) == 0 && (job.needs.empty() || job.items == world.layout.jobs[from].items);
      if (upto(2) != 0) continue;
      if (streamed) job.items = world.layout.jobs[from].items;
      job.needs.push_back({from, variety.pooled ? 0.0 : upto(3), streamed && job.items > 1});
    }
    world.layout.jobs.push_back(job);
    const int home = upto(static_cast<int>(world.layout.devices.size()) - 1);
    for (int device = 0; device < std::ssize(world.layout.devices); ++device) {
      if (device != home && upto(2) == 0) continue;
      const int width = upto(3) == 0 ? world.layout.devices[device].slots : 1;
      const int candidate = world.add_candidate({.job = index,
                                                 .device = device,
                                                 .width = width,
                                                 .batch = 1 + upto(3),
                                                 .allowed = device == home || upto(4) > 0,
                                                 .fallback = device == home},
                                                0.25 * (1 + upto(7)), upto(4));
      if (variety.faults && upto(2) == 0) world.slowness[candidate] = 2 + upto(30);
      if (variety.faults && device != home && upto(2) == 0) world.lost_after[candidate] = upto(20);
    }
  }
  return world;
}

/// When and where each item of a job ended. Every item has to have run exactly once.
std::vector<std::pair<double, int>> item_ends(const World& world, int job) {
  std::vector<std::pair<double, int>> ends(world.layout.jobs[job].items, {-1, -1});
  for (const World::Done& each : world.done) {
    for (std::int64_t item = each.task.range.first; each.task.job == job && item < each.task.range.end(); ++item) {
      if (ends.at(item).second >= 0) FAIL("an item ran twice");
      ends[item] = {each.finish, world.layout.candidates[each.task.candidate].device};
    }
  }
  if (std::ranges::count(ends, -1, &std::pair<double, int>::second) > 0) FAIL("an item never ran");
  return ends;
}

/// The rules of a run, checked from its tasks alone.
void check_rules(const World& world) {
  std::vector<std::vector<std::pair<double, int>>> ends;
  ends.reserve(world.layout.jobs.size());
  for (int job = 0; job < std::ssize(world.layout.jobs); ++job) ends.push_back(item_ends(world, job));
  for (const auto& [task, start, finish] : world.done) {
    const Layout::Candidate& candidate = world.layout.candidates[task.candidate];
    const Layout::Job& job = world.layout.jobs[task.job];
    if (!candidate.allowed && !candidate.fallback) FAIL("a candidate ran that is not allowed");
    for (const plan::Edge& edge : job.needs) {
      const Range needed = edge.streamed ? task.range : Range{0, world.layout.jobs[edge.from].items};
      for (std::int64_t item = needed.first; item < needed.end(); ++item) {
        const auto [made, device] = ends[edge.from][item];
        if (start < made + (device == candidate.device ? 0 : edge.transfer))
          FAIL("a task started before its data arrived");
      }
    }
    int slots = 0;
    int lanes = 0;
    for (const World::Done& other : world.done) {
      const Layout::Candidate& theirs = world.layout.candidates[other.task.candidate];
      if (other.start > start || other.finish <= start) continue;
      slots += theirs.device == candidate.device ? theirs.width : 0;
      lanes += other.task.job == task.job ? 1 : 0;
    }
    if (slots > world.layout.devices[candidate.device].slots) FAIL("a device ran more than its slots");
    if (job.max_lanes > 0 && lanes > job.max_lanes) FAIL("a job ran on too many lanes");
  }
}

World two_pooled_devices() {
  World world;
  world.layout = {.devices = {{2, true}, {1, true}}, .jobs = {{.items = 1000}, {.items = 2, .command = true}}};
  world.add_candidate({.job = 0, .device = 0}, 0.01);
  world.add_candidate({.job = 0, .device = 1}, 0.001);
  world.add_candidate({.job = 1, .device = 0}, 0.1);
  return world;
}

}  // namespace

TEST_CASE("a plan without streams takes exactly as long as predicted") {
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    World world = random_world(seed, {});
    const Schedule schedule = world.planned();
    const RunRecord record = world.run(schedule);
    check_rules(world);
    REQUIRE(record.end == Approx(schedule.end));
    REQUIRE(record.moves.empty());
  }
}

TEST_CASE("a plan with streams takes no longer than predicted") {
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    World world = random_world(seed, {.streams = true});
    const Schedule schedule = world.planned();
    const RunRecord record = world.run(schedule);
    check_rules(world);
    REQUIRE(record.end <= schedule.end * (1 + 1e-9));
  }
}

TEST_CASE("slow and lost devices never lose, repeat or misplace an item") {
  const bool pooled = GENERATE(false, true);
  std::size_t moves = 0;
  for (unsigned seed = 0; seed < 500; ++seed) {
    CAPTURE(pooled, seed);
    World world = random_world(seed, {.streams = true, .pooled = pooled, .faults = true});
    world.bytes_per_item = seed % 2;
    const RunRecord record = world.run(world.planned());
    REQUIRE_FALSE(record.stop_cause);
    check_rules(world);
    moves += record.moves.size();
  }
  CHECK(moves > 100);
}

TEST_CASE("a lost device with no fallback stops the run") {
  World world = two_pooled_devices();
  world.lost_after[1] = 100;
  CHECK(world.run(world.planned()).stop_cause == "lost");
}

TEST_CASE("a late route gives nothing to a slower one on the same cores") {
  World world;
  world.layout = {.devices = {{2, true}}, .jobs = {{.items = 100}}};
  world.add_candidate({.on_probation = true}, 0.01);
  world.add_candidate({}, 0.03);
  world.slowness[0] = 2;
  world.run(world.planned());
  CHECK(world.items_on(0) == 100);
}

TEST_CASE("trials run first, commands wait for them, and the revised plan takes over") {
  World world = two_pooled_devices();
  const Schedule first{.shares = {{0, 0, 1000}, {2, 0, 2}},
                       .trials = {{0, 0.02, true}, {1, 0.02, true}},
                       .costs = std::vector<Cost>(3),
                       .hold_commands = true};
  int revisions = 0;
  const RunRecord record = world.run(first, [&](const RunRecord& seen) {
    ++revisions;
    CHECK_FALSE(seen.command_started);
    CHECK(seen.samples[0].estimate().time == Approx(0.01));
    CHECK(seen.samples[1].estimate().time == Approx(0.001));
    return world.planned();
  });
  check_rules(world);
  CHECK(revisions == 1);
  CHECK(world.items_on(1) > 800);
  CHECK(record.end < 1);
}

TEST_CASE("a run that is refused after its trials starts no command") {
  World world = two_pooled_devices();
  const Schedule first{.shares = {{2, 0, 2}, {0, 0, 1000}},
                       .trials = {{0, 0.02, true}},
                       .costs = std::vector<Cost>(3),
                       .hold_commands = true};
  world.run(first, [](const RunRecord& /*seen*/) { return std::nullopt; });
  CHECK(world.items_on(2) == 0);
  CHECK(world.items_on(0) < 10);
}

TEST_CASE("a producer waits for a slow consumer, and spills only for one that cannot start") {
  const bool blocked = GENERATE(false, true);
  World world;
  world.layout = {.devices = {{4, true}},
                  .jobs = {{.items = 500}, {.items = 500, .max_lanes = 1, .needs = {{0, 0, true}}}},
                  .stream_bytes = 10};
  if (blocked) world.layout.jobs[1].needs.push_back({0, 0, false});
  world.bytes_per_item = 1;
  world.add_candidate({.job = 0}, 0.01);
  world.add_candidate({.job = 1}, 0.1);
  world.run({.shares = {{0, 0, 500}, {1, 0, 500}}, .costs = world.costs});
  check_rules(world);

  std::int64_t in_memory = 0;
  std::int64_t most_in_memory = 0;
  std::int64_t spilled = 0;
  for (const World::Done& each : world.done) {
    (each.task.spill ? spilled : in_memory) += each.task.job == 0 ? each.task.range.count : -each.task.range.count;
    most_in_memory = std::max(most_in_memory, in_memory);
  }
  CHECK(most_in_memory < 40);
  CHECK((spilled > 0) == blocked);
}

TEST_CASE("only a chunk that nothing can take over or wait for outgrows the cache") {
  const bool has_fallback = GENERATE(false, true);
  World world;
  world.layout = {.devices = {{2, true}, {1, true}}, .jobs = {{.items = 5000}}};
  world.bytes_per_item = 1 << 19;
  world.add_candidate({.job = 0}, 1e-4);
  if (has_fallback) world.add_candidate({.job = 0, .device = 1, .allowed = false, .fallback = true}, 1e-4);
  world.run({.shares = {{0, 0, 5000}}, .costs = world.costs});
  check_rules(world);

  const Task largest = std::ranges::max(world.done, {}, [](const auto& each) { return each.task.range.count; }).task;
  CHECK(largest.slice == (has_fallback ? 0 : 2));
  CHECK((largest.range.count > 30) == !has_fallback);
}
