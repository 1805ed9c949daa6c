#include "backends/worker/proxy.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <cstdlib>
#include <future>
#include <random>

#include "backends/worker/fingerprint.hpp"
#include "backends/worker/listing.hpp"
#include "core/clock.hpp"
#include "core/text.hpp"
#include "io/surroundings.hpp"
#include "manifest/work_reader.hpp"
#include "support/catch.hpp"
#include "support/folders.hpp"

namespace triroute::worker {
namespace {

class Proxy final : public ProxyBackend {
 public:
  using ProxyBackend::ProxyBackend;
  Support supports(const Work& /*work*/, Precision /*precision*/, int /*cores*/) const override { return {}; }
  std::vector<SupportEntry> support_list(const Work* /*work*/) const override { return {}; }
};

Work work_of(const std::string& job) {
  Work work = read_work(R"({"kind": "abstract"})");
  work.job = job;
  return work;
}

/// A scripted worker with a cache of its own.
class Rig {
 public:
  Rig() {
    setenv("XDG_CACHE_HOME", (folder_ / "cache").c_str(), 1);
    plug_in("a card");
  }

  WorkerCommand command{"scripted"};

  void plug_in(const std::string& name) {
    command.argv = {SCRIPTED_WORKER, folder_.path()};
    replace_file(folder_ / "device", name);
  }
  Listing list(std::string_view fingerprint = "") const { return list_devices(command, fingerprint, false); }
  std::string cache_file() const { return entries_of(folder_ / "cache/triroute/devices").at(0); }
  std::size_t starts() const { return split_lines(read_value(folder_ / "starts")).size(); }

  /// Its worker's starts are counted from 0.
  Backend& backend() {
    if (!backend_) {
      backend_ = std::make_unique<Proxy>(command, list().devices.at(0), Device{});
      std::filesystem::remove(folder_ / "starts");
    }
    return *backend_;
  }

  std::unique_ptr<Program> prepare(const std::string& job, double item_timeout = 0, std::vector<int> shared = {}) {
    return backend().prepare(work_of(job), {.item_timeout = item_timeout, .shared_inputs = std::move(shared)}).program;
  }

  void await_hang() const {
    while (!std::filesystem::exists(folder_ / "hanging")) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }

 private:
  testing::TempDir folder_;
  std::unique_ptr<Backend> backend_;
};

Item saying(std::string text) {
  const Shape shape{static_cast<std::int64_t>(text.size())};
  return {.tensors = {{DType::u8, shape, Bytes(std::move(text))}}};
}

std::string say(Lane& lane, const std::string& text) {
  return std::string(lane.run({.items = {saying(text)}, .indices = {0}}).items.at(0).tensors.at(0).bytes.view());
}

std::future<std::string> say_meanwhile(Lane& lane, const std::string& text) {
  return std::async(std::launch::async, say, std::ref(lane), text);
}

TEST_CASE("a listing crosses whole, and is asked for once") {
  const Rig rig;
  for (int time = 0; time < 2; ++time) {
    const Listing listing = rig.list();
    CHECK(listing.devices.at(0).device.name == "a card");
    CHECK(std::get<std::string>(listing.devices[0].units.at(0).at(0).value) == "blue");
    CHECK(std::get<std::int64_t>(listing.devices[0].units.at(0).at(1).value) == 7);
    CHECK(listing.notices.at(0).fix == "fix");
    CHECK(rig.starts() == 1);
  }
  rig.list("another driver");
  CHECK(rig.starts() == 2);
  list_devices(rig.command, "another driver", true);
  CHECK(rig.starts() == 3);
}

TEST_CASE("a damaged or unwritable cache only costs time") {
  const Rig rig;
  rig.list();
  const std::string good = read_text(rig.cache_file());
  std::mt19937 random(1);
  for (std::size_t round = 0; round < 20; ++round) {
    std::string damaged = good;
    const std::size_t place = random() % good.size();
    damaged[place] ^= 1 << random() % 8;
    replace_file(rig.cache_file(), round % 2 == 0 ? damaged : good.substr(0, place));
    CHECK(rig.list().devices.at(0).device.name == "a card");
    CHECK(rig.starts() == round + 2);
  }
  setenv("XDG_CACHE_HOME", rig.cache_file().c_str(), 1);
  CHECK(rig.list().devices.size() == 1);
}

TEST_CASE("a driver that crashes or hangs while listing is an error, and is asked again next time") {
  Rig rig;
  rig.plug_in("crash");
  CHECK_THROWS_WITH(rig.list(), mentions("died while listing") && mentions("SIGKILL") && mentions("my last words"));
  rig.plug_in("hang");
  rig.command.listing_limit = 0.1;
  CHECK_THROWS_WITH(rig.list(), mentions("timed out after 0.1 s while listing"));
  rig.command.argv = {"/absent/worker"};
  CHECK_THROWS_WITH(rig.list(), mentions("cannot start /absent/worker"));
  rig.plug_in("a card");
  rig.command.listing_limit = 60;
  CHECK(rig.list().devices.size() == 1);
}

TEST_CASE("a stale listing never reaches another device") {
  Rig rig;
  rig.backend();
  rig.plug_in("another card");
  CHECK_THROWS_WITH(rig.prepare("job"), mentions("gpu0 (a card) is no longer there"));
  CHECK(rig.list().devices.at(0).device.name == "another card");
}

TEST_CASE("a fingerprint follows files and settings") {
  const testing::TempDir folder;
  setenv("LD_LIBRARY_PATH", ("/absent:" + folder.path().string()).c_str(), 1);
  const std::string absent = library_fingerprint("libdriver.so");
  replace_file(folder / "libdriver.so", "one");
  const std::string installed = library_fingerprint("libdriver.so");
  CHECK(installed != absent);
  CHECK(installed == library_fingerprint("libdriver.so"));
  replace_file(folder / "libdriver.so", "two");
  CHECK(installed != library_fingerprint("libdriver.so"));
  unsetenv("LD_LIBRARY_PATH");

  setenv("SCRIPTED_B", "2", 1);
  setenv("SCRIPTED_A", "1", 1);
  CHECK(environment_fingerprint(keywords("SCRIPTED_")) == "SCRIPTED_A=1\nSCRIPTED_B=2");
}

TEST_CASE("one worker starts on first use, outlives the thread that used it, and goes with its back end") {
  {
    Rig rig;
    rig.backend();
    CHECK(rig.starts() == 0);
    const auto program = std::async(std::launch::async, [&] { return rig.prepare("one"); }).get();
    CHECK(say(*program->open_lane(0), "hello") == "hello");
    CHECK(say(*rig.prepare("two")->open_lane(0), "chatter") == "chatter");
    const Roofline roofline = rig.backend().measure(3).value();
    CHECK(roofline.peak == std::map<Precision, double>{{Precision::f32, 4}, {Precision::f16, 8}});
    CHECK(roofline.bandwidth == 3);
    CHECK(roofline.link == 2);
    CHECK(rig.starts() == 1);
  }
  CHECK(waitpid(-1, nullptr, WNOHANG) == -1);
}

TEST_CASE("chunks of any size come back intact, and stay so through later chunks") {
  Rig rig;
  const auto program = rig.prepare("job");
  const auto lane = program->open_lane(0);
  std::mt19937 random(2);
  std::vector<std::pair<Item, Item>> sent_and_returned;
  for (int round = 0; round < 24; ++round) {
    Chunk chunk;
    for (int index = random() % 4; index >= 0; --index) {
      std::string content(random() % (std::size_t{1} << round % 20), 0);
      for (char& byte : content) byte = random();
      chunk.items.push_back(saying(std::move(content)));
      chunk.items.back().geometry.offset_y = round;
      chunk.indices.push_back(round);
    }
    const double start = steady_seconds();
    const ChunkResult result = lane->run(chunk);
    double end = 0;
    for (const Span& span : result.spans) {
      CHECK(span.start >= end - 1e-6);
      end = span.start + span.duration;
    }
    CHECK(end <= steady_seconds() - start);
    CHECK(result.divergent == round);
    REQUIRE(result.items.size() == chunk.items.size());
    for (std::size_t i = 0; i < chunk.items.size(); ++i)
      sent_and_returned.emplace_back(chunk.items[i], result.items[i]);
  }
  for (const auto& [sent, returned] : sent_and_returned) {
    CHECK(returned.tensors.at(0).type() == sent.tensors[0].type());
    CHECK((returned.tensors[0].bytes.view() == sent.tensors[0].bytes.view()));
    CHECK(returned.geometry.offset_y == sent.geometry.offset_y);
  }
}

TEST_CASE("large results stay intact, in whatever order they are let go") {
  Rig rig;
  const auto program = rig.prepare("job");
  const auto lane = program->open_lane(0);
  std::mt19937 random(3);
  std::vector<std::pair<std::string, Bytes>> held;
  for (int round = 0; round < 60; ++round) {
    const std::string text(100'000 + random() % 300'000, static_cast<char>('A' + round));
    for (const Item& item : lane->run({.items = {saying(text), saying(text)}, .indices = {0, 1}}).items)
      held.emplace_back(text, item.tensors.at(0).bytes);
    REQUIRE(std::ranges::all_of(held, [](const auto& pair) { return pair.first == pair.second.view(); }));
    std::erase_if(held, [&](const auto& /*pair*/) { return random() % 4 == 0; });
  }
}

TEST_CASE("a large result is handed on without a copy, and its memory is used again") {
  Rig rig;
  const auto program = rig.prepare("job");
  const auto lane = program->open_lane(0);
  const Chunk chunk{.items = {saying(std::string(1 << 20, 'x'))}, .indices = {0}};
  const std::byte* const first = lane->run(chunk).items.at(0).tensors.at(0).bytes.data();
  const Bytes second = lane->run(chunk).items.at(0).tensors.at(0).bytes;
  CHECK(second.data() == first);
  const std::string mappings = read_text("/proc/self/maps");
  CHECK(mappings.find(fmt::format("\n{:x}-", reinterpret_cast<std::uintptr_t>(first))) != std::string::npos);
}

TEST_CASE("a stray write spoils neither an earlier result nor what items share") {
  const std::string act = GENERATE("spoil a result", "spoil what is shared");
  Rig rig;
  const auto program = rig.prepare("job", 0, {1});
  const auto lane = program->open_lane(0);
  const std::string large(1 << 20, 'x');
  const auto run = [&](const std::string& text) {
    Item item = saying(text);
    item.tensors.push_back(saying(large).tensors[0]);
    return lane->run({.items = {item}, .indices = {0}}).items.at(0);
  };
  run(large);  // so that there is room for the whole of the next
  const Item earlier = run(large);
  CHECK_THROWS_WITH(run(act), mentions("died while running"));
  CHECK((earlier.tensors.at(0).bytes.view() == large));
  CHECK((run("hello").tensors.at(1).bytes.view() == large));
}

TEST_CASE("a worker that dies while checking a job is asked once more") {
  Rig rig;
  CHECK(rig.backend().vet(work_of("crash once"), Precision::f32).empty());
  CHECK_THAT(rig.backend().vet(work_of("crash"), Precision::f32).at(0), mentions("died while checking job crash"));
  CHECK(rig.starts() == 3);
}

TEST_CASE("lanes run at the same time") {
  Rig rig;
  const auto program = rig.prepare("job", 60);
  const auto one = program->open_lane(0);
  auto meeting = say_meanwhile(*one, "meet");
  CHECK(say(*program->open_lane(1), "meet") == "meet");
  CHECK(meeting.get() == "meet");
}

TEST_CASE("a chunk that goes wrong says how, and the lane's next one gets a new worker") {
  const auto [act, message] = GENERATE(table<std::string, std::string>({
      {"crash", "died while running 1 item of job tiles on gpu0: killed by SIGKILL; it printed: my last words"},
      {"hang", "timed out after 0.5 s while running 1 item of job tiles on gpu0"},
      {"fail", "the device is on fire"},
  }));
  Rig rig;
  const auto program = rig.prepare("tiles", act == "hang" ? 0.5 : 0);
  const auto lane = program->open_lane(0);
  CHECK_THROWS_WITH(say(*lane, act), mentions(message));
  CHECK(say(*lane, "hello") == "hello");
  CHECK(rig.starts() == 2);
  CHECK_THROWS_AS(say(*lane, "fail"), Error);  // anything else would end the run, fallback or not
}

TEST_CASE("a failure to prepare keeps its verdict") {
  Rig rig;
  CHECK_THROWS_WITH(rig.prepare("crash"), mentions("died while preparing job crash on gpu0"));
  Verdict verdict = Verdict::pass;
  try {
    rig.prepare("refuse");
  } catch (const Failure& failure) {
    verdict = failure.verdict();
  }
  CHECK(verdict == Verdict::refused);
}

TEST_CASE("cancelling ends a hung chunk") {
  Rig rig;
  const auto program = rig.prepare("tiles");
  const auto lane = program->open_lane(0);
  auto hung = say_meanwhile(*lane, "hang");
  rig.await_hang();
  program->cancel();
  CHECK_THROWS_WITH(hung.get(), mentions("job tiles on gpu0 was cancelled"));
  CHECK(say(*rig.prepare("next")->open_lane(0), "hello") == "hello");
}

TEST_CASE("one job's timeout does not fail another job's chunk") {
  Rig rig;
  const auto bystander = rig.prepare("bystander");
  const auto lane = bystander->open_lane(0);
  auto interrupted = say_meanwhile(*lane, "hang once");
  rig.await_hang();
  CHECK_THROWS_WITH(say(*rig.prepare("culprit", 0.05)->open_lane(0), "hang"), mentions("job culprit"));
  CHECK(interrupted.get() == "hang once");
}

}  // namespace
}  // namespace triroute::worker
