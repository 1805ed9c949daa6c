// A worker that does as it is told: `scripted_worker FOLDER`. It lists one device, named by FOLDER/device, and adds a
// line to FOLDER/starts. That name, a job's id and each item's first tensor may name one of the acts below.
// Items come back as they went, made in place where there is room.
#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <thread>

#include "backends/worker/in_place_lane.hpp"
#include "backends/worker/server.hpp"
#include "io/file.hpp"

namespace {

using namespace triroute;

std::string folder;
Bytes last_result;
Bytes last_shared;

void wait_until(const std::function<bool()>& condition) {
  while (!condition()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void hang() {
  replace_file(folder + "/hanging", "");
  wait_until([] { return false; });
}

void meet_another() {
  static std::atomic<int> arrived = 0;
  ++arrived;
  wait_until([] { return arrived >= 2; });
}

void crash() {
  std::puts("my last words");
  raise(SIGKILL);
}

void spoil(const Bytes& bytes) {
  std::signal(SIGSEGV, [](int /*signal*/) { raise(SIGKILL); });  // leaves no core file
  std::ranges::fill(std::span(bytes.data(), bytes.size()), std::byte{'!'});
}

bool is_first_start() { return read_text(folder + "/starts") == "start\n"; }

void act(std::string_view text) {
  static const std::map<std::string_view, void (*)()> kActs{
      {"crash", crash},
      {"hang", hang},
      {"hang once",
       [] {
         if (is_first_start()) hang();
       }},
      {"spoil a result", [] { spoil(last_result); }},
      {"spoil what is shared", [] { spoil(last_shared); }},
      {"crash once",
       [] {
         if (is_first_start()) crash();
       }},
      {"meet", meet_another},
      {"fail", [] { throw Error("the device is on fire"); }},
      {"refuse", [] { throw Refusal("not today"); }},
      {"chatter", [] { std::puts(std::string(1 << 20, 'x').c_str()); }},
  };
  if (const auto found = kActs.find(text); found != kActs.end()) found->second();
}

class ScriptedLane final : public worker::InPlaceLane {
 public:
  void place_results(MakeRoom make_room) override { make_room_ = std::move(make_room); }

  ChunkResult run(const Chunk& chunk) override {
    ChunkResult result{.items = chunk.items, .divergent = chunk.indices.back()};
    for (Item& item : result.items) {
      Bytes& first = item.tensors.at(0).bytes;
      act(first.view());
      if (const std::optional<Bytes> room = make_room_(first.size())) {
        std::copy_n(first.data(), first.size(), room->data());
        first = *room;
      }
      if (first.size() > 1'000'000) last_result = first;
      if (item.tensors.size() > 1) last_shared = item.tensors[1].bytes;
    }
    return result;
  }

 private:
  MakeRoom make_room_;
};

class ScriptedProgram final : public Program {
 public:
  std::unique_ptr<Lane> open_lane(int /*index*/) override { return std::make_unique<ScriptedLane>(); }
};

class ScriptedBackend final : public Backend {
 public:
  ScriptedBackend() { act(description_.device.name); }
  const Description& describe() const override { return description_; }
  Support supports(const Work& /*work*/, Precision /*precision*/, int /*cores*/) const override { return {}; }
  std::vector<SupportEntry> support_list(const Work* /*work*/) const override { return {}; }

  std::vector<std::string> vet(const Work& work, Precision /*precision*/) const override {
    act(work.job);
    return {};
  }

  Prepared prepare(const Work& work, const ProgramOptions& /*options*/) override {
    act(work.job);
    return {std::make_unique<ScriptedProgram>()};
  }

  std::optional<Roofline> measure(int cores) override {
    return Roofline{.peak = {{Precision::f16, 8}, {Precision::f32, 4}}, .bandwidth = 1.0 * cores, .link = 2};
  }

 private:
  Description description_{.device = {"gpu0", DeviceClass::gpu, read_text(folder + "/device")},
                           .runtime = "scripted",
                           .precisions = {Precision::f32},
                           .units = {{{"colour", "blue"}, {"size", 7}}}};
};

}  // namespace

int main(int /*argc*/, char** argv) {
  folder = argv[1];
  std::ofstream(folder + "/starts", std::ios::app) << "start\n";
  return worker::serve([] {
    Discovery discovery{.notices = {{"subject", "problem", "fix"}}};
    discovery.backends.push_back(std::make_unique<ScriptedBackend>());
    return discovery;
  });
}
