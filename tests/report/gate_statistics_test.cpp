#include "report/gate_statistics.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <random>

#include "support/catch.hpp"

namespace triroute {
namespace {

Change outcome(std::vector<double> before, std::vector<double> now, double limit = 0.1) {
  return compare_figure("time", std::move(before), std::move(now), limit).outcome;
}

}  // namespace

TEST_CASE("the spread is the sign test's interval for the median") {
  // Runs, and the rank of the lower bound: the largest r with P(Binomial(n, 1/2) < r) <= 0.032, and at least 1.
  const std::pair<int, int> ranks[] = {{1, 1},  {2, 1},  {5, 1},    {8, 1},     {9, 2},
                                       {12, 3}, {20, 6}, {100, 41}, {1000, 471}};
  for (const auto& [runs, rank] : ranks) {
    std::vector<double> samples(runs);
    std::iota(samples.rbegin(), samples.rend(), 1);
    const Spread spread = spread_of(samples);
    CAPTURE(runs);
    CHECK(spread.median == (runs + 1) / 2.0);
    CHECK(spread.low == rank);
    CHECK(spread.high == runs + 1 - rank);
  }
}

TEST_CASE("a regression is beyond both the limit and the spread") {
  const std::vector<double> steady{1.00, 1.01, 0.99, 1.02, 0.98};
  CHECK(outcome(steady, {1.25, 1.26, 1.24, 1.27, 1.23}) == Change::regressed);
  CHECK(outcome(steady, {1.08, 1.09, 1.07, 1.09, 1.08}) == Change::within_limit);
  CHECK(outcome(steady, {0.5, 0.5, 0.5, 0.5, 0.5}) == Change::within_limit);
  CHECK(outcome(steady, {1.0, 9.0, 1.0, 9.0, 1.0}) == Change::within_limit);
  CHECK(outcome(steady, {1.0, 1.5, 1.6, 1.4, 1.5}) == Change::within_noise);
  CHECK(outcome({0.7, 1.3, 1.0, 1.4, 0.8}, {1.2, 1.2, 1.2, 1.2, 1.2}) == Change::within_noise);
  // Stalls in the baseline hide nothing while most of its runs are sound.
  CHECK(outcome({1.0, 0.9, 9.0, 1.0, 1.5}, {1.25, 1.25, 1.25, 1.25, 1.25}) == Change::regressed);
}

TEST_CASE("single runs, exact limits and zeros") {
  CHECK(outcome({1}, {1.1}) == Change::within_limit);
  CHECK(outcome({1}, {1.11}) == Change::regressed);
  CHECK(outcome({0.333333333333}, {1.0 / 3}, 0) == Change::within_limit);
  CHECK(outcome({0}, {0}) == Change::within_limit);
  CHECK(outcome({0}, {1}) == Change::regressed);
  CHECK(compare_figure("energy", {1}, {2}, 0.1, /*resolution=*/1.5).outcome == Change::within_noise);
}

TEST_CASE("in the wildest noise, five runs against five fail in 21 of the 252 ways to deal them") {
  int failures = 0;
  for (unsigned hand = 0; hand < 1U << 10; ++hand) {
    if (std::popcount(hand) != 5) continue;
    std::vector<double> before;
    std::vector<double> now;
    for (int run = 0; run < 10; ++run) ((hand >> run & 1U) != 0 ? now : before).push_back(1 << run);
    failures += outcome(before, now) == Change::regressed ? 1 : 0;
  }
  CHECK(failures == 21);
}

TEST_CASE("on a runner with 3% jitter that stalls one run in twenty, errors of both kinds are rare") {
  std::mt19937 random(1);
  std::normal_distribution jitter(1.0, 0.03);
  std::bernoulli_distribution stalls(0.05);
  const auto runs = [&](double work) {
    std::vector<double> times(5);
    std::ranges::generate(times, [&] { return work * jitter(random) * (stalls(random) ? 1.5 : 1); });
    return times;
  };
  constexpr int kTrials = 4000;
  int false_failures = 0;
  int caught = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const std::vector<double> base = runs(1);
    false_failures += outcome(base, runs(1)) == Change::regressed ? 1 : 0;
    caught += outcome(base, runs(1.25)) == Change::regressed ? 1 : 0;
  }
  CHECK(false_failures <= kTrials / 400);
  CHECK(caught >= kTrials * 38 / 40);
}

}  // namespace triroute
