// From readings to figures, on a made-up clock.
#include <cmath>
#include <random>

#include "energy/activity.hpp"
#include "energy/metered_run.hpp"
#include "energy/sampler.hpp"
#include "support/catch.hpp"

using namespace triroute;

namespace {

using Joules = std::function<double(double time)>;

Meter counter(double period = 0.001, double range = 0, int channels = 1) {
  return {
      .facts = {"meter", "", period},
      .channels = std::vector(channels, MeterChannel{"zone", nullptr, 1e-6, static_cast<std::uint64_t>(range * 1e6)})};
}

/// Reads as a sampler would, from `from` until just after `to`.
MeterLog watch(const Meter& meter, const std::vector<Joules>& channels, double from, double to) {
  MeterLog log(meter);
  const std::uint64_t range = meter.channels.front().range;
  for (double time = from;; time = std::min(to, time + Sampler::interval(log, time - from))) {
    std::vector<std::uint64_t> counts;
    for (const Joules& joules : channels) {
      const auto count = static_cast<std::uint64_t>(joules(time) * 1e6);
      counts.push_back(range > 0 ? count % range : count);
    }
    log.add(time, counts);
    if (time == to) return log;
  }
}

MeteredRun run_of(const MeterLog& log, double end) { return metered_run(log, {0, end, end, end}); }

double steady(double time) { return 50 * time; }

}  // namespace

TEST_CASE("whatever a counter's range, period and first reading, the truth is within the figure and its uncertainty") {
  std::mt19937 random(7);
  const auto between = [&](double low, double high) { return std::uniform_real_distribution(low, high)(random); };
  for (int trial = 0; trial < 200; ++trial) {
    const double period = trial % 2 == 0 ? 0.001 : 0.1, phase = between(0, period), end = between(2, 6);
    const double idle = between(1, 50), busy = between(0, 400), begins = between(0, 0.5), head = between(0, 0.3);
    const auto truth = [&](double time) { return 1000 + idle * time + busy * std::max(0.0, time - begins); };
    const auto shown = [&](double time) { return truth(std::floor((time - phase) / period) * period + phase); };
    const MeteredRun run = run_of(watch(counter(period, between(100, 1000)), {shown}, head, end), end);
    CAPTURE(trial, period, end, head, begins);
    REQUIRE(run.fault.empty());
    const double drawn = truth(end) - truth(0);
    CHECK(run.joules() + run.uncertainty >= drawn);
    CHECK(run.joules() == Approx(drawn).epsilon(0.3));
    CHECK(run.unseen >= head);
  }
}

TEST_CASE("the time before the first reading is filled in, and told") {
  const MeteredRun run = run_of(watch(counter(), {steady}, 0.5, 2), 2);
  CHECK(run.joules() == Approx(100).epsilon(0.001));
  CHECK(run.unseen == Approx(0.5));
}

TEST_CASE("a counter that cannot be believed gives no figure") {
  const auto fault = [](const Meter& meter, const std::vector<Joules>& channels, double end = 3) {
    return run_of(watch(meter, channels, 0, end), end).fault;
  };
  const Joules frozen = [](double /*time*/) { return 7; };
  CHECK(fault(counter(), {steady}).empty());
  CHECK_THAT(fault(counter(), {frozen}), mentions("did not advance in"));
  CHECK_THAT(fault(counter(), {frozen}, 0.1), mentions("frozen"));
  CHECK_THAT(fault(counter(0.001, 0, 2), {steady, frozen}), mentions("did not advance"));
  CHECK_THAT(fault(counter(), {[](double t) { return steady(std::min(t, 2.0)); }}), mentions("did not advance after"));
  CHECK_THAT(fault(counter(), {[](double t) { return steady(std::max(t, 1.0)); }}), mentions("stood still"));
  CHECK_THAT(fault(counter(), {[](double t) { return steady(t - std::clamp(t - 1, 0.0, 0.5)); }}),
             mentions("stood still"));
  CHECK_THAT(fault(counter(), {[](double t) { return steady(std::floor(t)); }}), mentions("too coarse"));
  CHECK_THAT(fault(counter(0.1), {steady}, 0.3), mentions("too coarse"));
  CHECK_THAT(fault(counter(0.001, 262'144), {[](double t) { return steady(t < 1 ? t : t - 1); }}), mentions("reset"));
}

TEST_CASE("a counter that is late, and then catches up, loses nothing") {
  const MeteredRun run = run_of(watch(counter(), {[](double t) { return steady(t > 1 && t < 2 ? 1 : t); }}, 0, 3), 3);
  REQUIRE(run.fault.empty());
  CHECK(run.joules() == Approx(150));

  const auto lull = [](double t) { return steady(t) - 45 * std::clamp(t - 1, 0.0, 1.0); };
  const auto late_in_a_lull = [&](double t) { return lull(t > 1.3 && t < 1.8 ? 1.3 : t); };
  CHECK(run_of(watch(counter(), {late_in_a_lull}, 0, 3), 3).fault.empty());
}

TEST_CASE("a gap in the readings spoils a gauge, and a counter that may have wrapped in it") {
  MeterLog wrapping = watch(counter(0.001, 1000), {steady}, 0, 1);
  wrapping.add(5, std::vector<std::uint64_t>{250'000'000});
  CHECK(wrapping.fault(5).empty());
  wrapping.add(26, std::vector<std::uint64_t>{300'000'000});
  CHECK_THAT(wrapping.fault(26), mentions("wrapped unseen"));

  Meter gauge = counter(0.05);
  gauge.gauge = true;
  CHECK_THAT(run_of(watch(gauge, {[](double /*time*/) { return 0; }}, 0, 1), 1).fault, mentions("did not advance"));
  MeterLog log = watch(gauge, {[](double time) { return 100 * time + 1; }}, 0, 2);
  CHECK(run_of(log, 2).joules() == Approx(202));
  log.add(4, std::vector<std::uint64_t>{1'000'000});
  CHECK_THAT(log.fault(4), mentions("could not be read"));
}

TEST_CASE("a counter that rests with its device is dead only where it rests under work") {
  Meter meter = counter(0.01);
  meter.rests = true;
  const MeterLog log = watch(meter, {[](double t) { return 2 * std::clamp(t - 1, 0.0, 1.0); }}, 0, 5);
  CHECK(metered_run(log, {1, 2, 5, 5}).joules() == Approx(2));
  CHECK_THAT(metered_run(log, {1, 4, 5, 5}).fault, mentions("did not advance"));
}

TEST_CASE("a day's readings and chunks take bounded room") {
  MeterLog log(counter());
  Activity activity;
  constexpr int kSteps = 200'000;
  constexpr double kStep = 0.432;
  for (int step = 0; step <= kSteps; ++step) {
    const auto count = static_cast<std::uint64_t>(steady(step * kStep) * 1e6);
    log.add(step * kStep, {&count, 1});
    activity.begin(0, step % 2, step * kStep);
    activity.end(0, (step + 1) * kStep, 0);
  }
  CHECK(log.points().size() < 20'000);
  CHECK(log.points().back().joules == Approx(steady(kSteps * kStep)));
  CHECK(joules_at(log.points(), 1000) == Approx(steady(1000)));
  const std::vector<Stint> stints = activity.stints(0);
  CHECK(stints.size() < 5'000);
  double busy = 0;
  for (const Stint& stint : stints) busy += stint.busy;
  CHECK(busy == Approx((kSteps + 1) * kStep));
}

TEST_CASE("routes share what was drawn while they ran, by the slots that they held") {
  // 10 W at rest; route 0 alone brings it to 30 W, and then with route 1, which is three times as wide, to 80 W.
  const auto drawn = [](double t) {
    return 10 * t + 20 * std::clamp(t - 1, 0.0, 2.0) + 50 * std::clamp(t - 2, 0.0, 1.0);
  };
  std::vector<EnergyPoint> curve;
  for (int step = 0; step <= 32; ++step) curve.push_back({step / 8.0, drawn(step / 8.0)});
  const std::vector<Stint> stints{{0, 1, 3, 2, 1}, {1, 2, 3, 1, 1}, {2, 3.5, 3.51, 0.01, 0.01}, {3, 0, 4, 4, 4}};
  const RouteWeight weight = [](int route) { return route == 3 ? 0 : route == 1 ? 0.75 : 0.25; };
  CHECK(*power_at_rest(curve, stints, weight) == Approx(10));

  const std::map<int, EnergyShare> shares = apportion(curve, stints, weight, 10);
  CHECK(shares.at(0).joules == Approx(30 + 20));
  CHECK(shares.at(0).working_joules == Approx(25));
  CHECK(shares.at(1).joules == Approx(60));
  CHECK(shares.at(1).resolved(0.125));
  CHECK(shares.at(2).joules == Approx(0.1));
  CHECK_FALSE(shares.at(2).resolved(0.125));
  CHECK_FALSE(shares.contains(3));
}
