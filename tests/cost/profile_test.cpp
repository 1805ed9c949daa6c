#include "cost/profile.hpp"

#include <thread>

#include "io/file.hpp"
#include "plan/planner.hpp"
#include "support/catch.hpp"
#include "support/folders.hpp"

using namespace triroute;

namespace {

/// Chunks of ten items, with these times for one.
Samples timed(const std::vector<double>& times) {
  Samples samples;
  for (const double time : times) samples.add_chunk({10, 10 * time});
  return samples;
}

void run_once(const std::string& path, std::uint64_t key, const Samples& samples) {
  Profile profile(path);
  profile.learn(key, samples, /*whole=*/true);
  profile.save();
}

/// The items, of 1,000, that a plan gives to a device with this cost beside one that takes 10 ms an item.
std::int64_t items_given(const Cost& cost) {
  const plan::Problem problem{
      .devices = {{}, {}},
      .jobs = {{.items = 1000,
                .options = {{.device = 0, .time = 0.01}, {.device = 1, .setup = cost.setup, .time = cost.time}}}}};
  std::int64_t items = 0;
  for (const plan::Route& route : plan::make_plan(problem, plan::Effort::normal).routes)
    items += route.option == 1 ? route.items : 0;
  return items;
}

}  // namespace

TEST_CASE("one sample 400 times too slow does not idle a good device") {
  const std::size_t count = GENERATE(2, 4, 12);
  for (std::size_t spike = 0; spike < count; ++spike) {
    std::vector<double> times(count, 0.001);
    times[spike] = 0.4;
    CAPTURE(count, spike);
    CHECK(timed(times).estimate().time == Approx(0.001));
    CHECK(items_given(timed(times).estimate()) > 900);

    const testing::TempDir folder;
    run_once(folder / "profile", 1, timed(times));
    CHECK(items_given(Profile(folder / "profile").cost(1)) > 900);
    run_once(folder / "profile", 1, timed({0.001, 0.001}));
    CHECK(items_given(Profile(folder / "profile").cost(1)) > 900);
  }
}

TEST_CASE("an estimate is the mean of ordinary samples, with their number and spread") {
  const Cost cost = timed({1, 3, 1, 3}).estimate();
  CHECK(cost.time == Approx(2));
  CHECK(cost.samples == 4);
  CHECK(cost.spread == Approx(0.5));
  CHECK_FALSE(Samples().estimate().known());
}

TEST_CASE("a heavy item that comes back in every run is believed") {
  const testing::TempDir folder;
  for (int run = 0; run < 2; ++run) run_once(folder / "profile", 1, timed({1, 1, 1, 101}));
  CHECK(Profile(folder / "profile").cost(1).time == Approx(26));
}

TEST_CASE("first-run compilation is kept apart from set-up") {
  const testing::TempDir folder;
  for (const double setup : {6.0, 0.1}) {
    Samples samples = timed({1, 1});
    samples.add_setup(setup);
    run_once(folder / "profile", 1, samples);
  }
  const Cost cost = Profile(folder / "profile").cost(1);
  CHECK(cost.setup == Approx(0.1));
  CHECK(*cost.first_setup == Approx(6));
}

TEST_CASE("concurrent runs keep each other's costs") {
  const testing::TempDir folder;
  {
    std::vector<std::jthread> runs;
    for (int key = 1; key <= 16; ++key)
      runs.emplace_back([&, key] { run_once(folder / "profile", key, timed({1.0 * key})); });
  }
  const Profile profile(folder / "profile");
  for (int key = 1; key <= 16; ++key) CHECK(profile.cost(key).time == Approx(key));
}

TEST_CASE("a damaged profile is an empty one, and is replaced") {
  const testing::TempDir folder;
  run_once(folder / "profile", 1, timed({1}));
  const std::string good = read_text(folder / "profile");
  std::vector<std::string> damaged{"", "{}", good.substr(0, good.size() - 1)};
  for (std::size_t at = 0; at < good.size(); at += 7) damaged.emplace_back(good)[at] ^= 0x10;
  for (const std::string& content : damaged) {
    replace_file(folder / "profile", content);
    REQUIRE_FALSE(Profile(folder / "profile").cost(1).known());
  }
  run_once(folder / "profile", 1, timed({2}));
  CHECK(Profile(folder / "profile").cost(1).time == Approx(2));
}

TEST_CASE("costs do not carry over to another device, driver or number of cores") {
  const Description here{.device = {.id = "gpu0", .name = "A"}, .runtime = "opencl", .driver = "1"};
  Description other_card = here;
  other_card.device.name = "B";
  Description other_driver = here;
  other_driver.driver = "2";
  CHECK(hardware_key(here, 2) == hardware_key(Description(here), 2));
  CHECK(hardware_key(here, 2) != hardware_key(here, 4));
  CHECK(hardware_key(here, 2) != hardware_key(other_card, 2));
  CHECK(hardware_key(here, 2) != hardware_key(other_driver, 2));
}
