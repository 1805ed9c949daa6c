// The real reading code, on made-up sysfs trees and a stand-in for NVML.
#include <unistd.h>

#include <cstring>

#include "core/clock.hpp"
#include "energy/find_meters.hpp"
#include "energy/sampler.hpp"
#include "io/file.hpp"
#include "support/catch.hpp"
#include "support/folders.hpp"

using namespace triroute;

namespace {

class Sysfs {
 public:
  std::string root() const { return folder_.path(); }
  void put(const std::string& path, const std::string& text) const { replace_file(folder_ / path, text + '\n'); }
  void put(const std::string& path, double count) const { put(path, fmt::format("{:.0f}", count)); }

  void zone(const std::string& id, const std::string& name, double range = 1000) const {
    put("class/powercap/" + id + "/name", name);
    put("class/powercap/" + id + "/max_energy_range_uj", range * 1e6);
    set(id, 0);
  }
  void set(const std::string& id, double joules) const { put("class/powercap/" + id + "/energy_uj", joules * 1e6); }

  Meter cpu() const { return find_cpu_meter(root()); }
  Meter of(const Device& device) const { return find_accelerator_meter(device, {&device, 1}, root(), NVML_WORKER); }

 private:
  testing::TempDir folder_;
};

/// Reads a meter each tenth of a made-up second.
class Reader {
 public:
  explicit Reader(Meter meter) : meter_(std::move(meter)), log_(meter_) {
    REQUIRE(meter_.problem.empty());
    read();
  }

  const MeterLog& read() {
    std::vector<std::uint64_t> counts;
    counts.reserve(meter_.channels.size());
    for (const MeterChannel& channel : meter_.channels) counts.push_back(channel.read());
    log_.add(time_ += 0.1, counts);
    return log_;
  }

  std::string fault() const { return log_.fault(time_); }

 private:
  Meter meter_;
  MeterLog log_;
  double time_ = 0;
};

Device card(const std::string& address, const std::string& name = "card", const std::string& uuid = "") {
  return {.id = "gpu0", .device_class = DeviceClass::gpu, .name = name, .pci_address = address, .uuid = uuid};
}

Meter nvml(const Device& device, const std::string& cards) {
  setenv("LD_LIBRARY_PATH", STUB_FOLDER, 1);
  setenv("STUB_NVML", cards.c_str(), 1);
  return Sysfs().of(device);
}

}  // namespace

TEST_CASE("a counter's wraps are made up for, and without a range they spoil the figure") {
  const double range = GENERATE(1000, 0);
  const Sysfs sysfs;
  sysfs.zone("intel-rapl:0", "package-0", range);
  sysfs.set("intel-rapl:0", 900);
  Reader reader(sysfs.cpu());
  double joules = 0;
  for (const double reading : {100, 800, 200}) {
    sysfs.set("intel-rapl:0", reading);
    joules = reader.read().joules();
  }
  if (range > 0) {
    CHECK(joules == Approx(1300));
    CHECK(reader.fault().empty());
  } else {
    CHECK_THAT(reader.fault(), mentions("no range"));
  }
}

TEST_CASE("no RAPL zone is counted twice") {
  struct Zone {
    std::string id;
    std::string name;
    double joules;
  };
  const Zone package{"intel-rapl:1", "package-0", 10}, core{"intel-rapl:1:0", "core", 6};
  const Zone twin{"intel-rapl-mmio:0", "package-0", 10}, dram{"intel-rapl:1:1", "dram", 2};
  const Zone psys{"intel-rapl:0", "psys", 18};
  const auto metered = [](const std::vector<Zone>& zones) {
    const Sysfs sysfs;
    for (const Zone& zone : zones) sysfs.zone(zone.id, zone.name);
    Reader reader(sysfs.cpu());
    for (const Zone& zone : zones) sysfs.set(zone.id, zone.joules);
    const MeterLog& log = reader.read();
    return fmt::format("{:g} J, {}", log.joules(), log.facts().scope);
  };
  CHECK(metered({package, core, twin, dram, psys}) == "12 J, package-0 + dram");
  CHECK(metered({psys}) == "18 J, psys");
  CHECK(metered({twin}) == "10 J, package-0");
  CHECK(metered({package, {dram.id, "dram", 0}}) == "10 J, package-0");
  CHECK(metered({package, dram, {"intel-rapl:2", "package-1", 7}, {"intel-rapl:2:0", "dram", 1}}) ==
        "20 J, package-0 + package-1 + dram + dram");
}

TEST_CASE("a counter that may not be read comes with the command that opens it") {
  const Sysfs sysfs;
  sysfs.zone("intel-rapl:0", "package-0");
  std::filesystem::permissions(sysfs.root(), std::filesystem::perms::all);
  std::filesystem::permissions(sysfs.root() + "/class/powercap/intel-rapl:0/energy_uj", std::filesystem::perms::none);
  const bool was_root = geteuid() == 0;
  constexpr uid_t kNobody = 65534;
  if (was_root && seteuid(kNobody) != 0) {
    WARN("skipped: this root cannot become another user");
    return;
  }
  const Meter meter = sysfs.cpu();
  REQUIRE((!was_root || seteuid(0) == 0));
  CHECK_THAT(meter.problem, mentions("Permission denied"));
  CHECK(meter.fix == "sudo chmod a+r " + sysfs.root() + "/class/powercap/intel-rapl*/energy_uj");
}

TEST_CASE("a file that holds no count is no reading") {
  const Sysfs sysfs;
  sysfs.zone("intel-rapl:0", "package-0");
  sysfs.put("class/powercap/intel-rapl:0/energy_uj",
            GENERATE(as<std::string>(), "", "-5", "12 J", "1.5", "99999999999999999999999"));
  CHECK_THROWS_WITH(sysfs.cpu().channels.at(0).read(), mentions("holds no count"));
}

TEST_CASE("perf events are opened as sysfs describes them") {
  // The kernel's clock event counts nanoseconds, so at this scale it is a package of 10 W.
  const Sysfs sysfs;
  const std::string source = "bus/event_source/devices/power/";
  sysfs.put(source + "type", "1");
  sysfs.put(source + "cpumask", "0");
  sysfs.put(source + "events/energy-pkg", "event=0x00");
  sysfs.put(source + "events/energy-pkg.scale", "1e-8");
  const Meter meter = sysfs.cpu();
  if (!meter.present()) {
    CHECK_THAT(meter.problem, mentions("perf events"));
    WARN("not read: " << meter.problem);
    return;
  }
  const double before = steady_seconds();
  Reader reader(meter);
  usleep(20'000);
  const MeterLog& log = reader.read();
  CHECK(log.joules() > 0.19);
  CHECK(log.joules() < 10.1 * (steady_seconds() - before));
  CHECK(log.facts().name == "RAPL (perf)");
  CHECK(log.facts().scope == "package-0");
}

TEST_CASE("cards' hwmon meters are found by address") {
  const Sysfs sysfs;
  const std::string amd = "bus/pci/devices/0000:03:00.0/", intel = "bus/pci/devices/0000:04:00.0/";
  sysfs.put(amd + "hwmon/hwmon7/name", "amdgpu");
  sysfs.put(amd + "hwmon/hwmon7/power1_average", "");
  sysfs.put(amd + "hwmon/hwmon7/power1_input", 100e6);
  sysfs.put(intel + "hwmon/hwmon1/name", "i915_gt0");
  sysfs.put(intel + "hwmon/hwmon2/name", "i915");
  for (const char* file : {"hwmon1/energy1_input", "hwmon2/energy1_input", "hwmon2/energy2_input"})
    sysfs.put(intel + "hwmon/" + file, 5e6);
  Reader radeon(sysfs.of(card("0000:03:00.0")));
  Reader arc(sysfs.of(card("0000:04:00.0")));
  sysfs.put(amd + "hwmon/hwmon7/power1_input", 200e6);
  sysfs.put(intel + "hwmon/hwmon1/energy1_input", 8e6);
  sysfs.put(intel + "hwmon/hwmon2/energy1_input", 12e6);
  sysfs.put(intel + "hwmon/hwmon2/energy2_input", 9e6);
  CHECK(radeon.read().joules() == Approx(15));
  CHECK(arc.read().joules() == Approx(7));
  CHECK_FALSE(sysfs.of(card("0000:05:00.0")).present());
  CHECK_THAT(sysfs.of(card("")).problem, mentions("no PCI address"));

  const std::vector halves{card("0000:04:00.0"), card("0000:04:00.0")};
  CHECK_THAT(find_accelerator_meter(halves[0], halves, sysfs.root(), "").problem, mentions("one part of a card"));
  sysfs.put(amd + "current_compute_partition", "CPX");
  CHECK_THAT(sysfs.of(card("0000:03:00.0")).problem, mentions("partitioned"));
}

TEST_CASE("an APU's meter is the CPU's, where RAPL cannot be had") {
  const Sysfs sysfs;
  for (const std::string folder : {"bus/pci/devices", "bus/pci/drivers/amdgpu"}) {
    sysfs.put(folder + "/0000:c1:00.0/hwmon/hwmon3/name", "amdgpu");
    sysfs.put(folder + "/0000:c1:00.0/hwmon/hwmon3/in1_label", "vddnb");
    sysfs.put(folder + "/0000:c1:00.0/hwmon/hwmon3/power1_input", 20e6);
  }
  CHECK(shares_cpu_package(card("0000:c1:00.0"), sysfs.root()));
  CHECK(sysfs.cpu().facts.scope == "the whole APU");
  CHECK(Reader(sysfs.cpu()).read().joules() == Approx(2));
}

TEST_CASE("a Jetson's rails cover the module once") {
  const Sysfs sysfs;
  const auto rail = [&](const std::string& chip, int number, const std::string& name, double milliamperes) {
    const std::string folder = "bus/i2c/drivers/ina3221/" + chip + "/hwmon/hwmon1/";
    sysfs.put(fmt::format("{}in{}_label", folder, number), name);
    sysfs.put(fmt::format("{}in{}_input", folder, number), 5000);
    sysfs.put(fmt::format("{}curr{}_input", folder, number), milliamperes);
  };
  rail("1-0040", 1, "VDD_GPU_SOC", 2000);
  rail("1-0040", 2, "VDD_CPU_CV", 1000);
  CHECK_FALSE(sysfs.cpu().present());
  rail("1-0040", 3, "VIN_SYS_5V0", 600);
  rail("1-0041", 2, "VDDQ_VDD2_1V8AO", 200);
  CHECK(Reader(sysfs.cpu()).read().joules() == Approx(1.8));
  rail("1-0041", 1, "VDD_IN", 4000);
  CHECK(Reader(sysfs.cpu()).read().joules() == Approx(2));
  CHECK(shares_cpu_package(card("0000:00:00.0", "Orin"), sysfs.root()));
  CHECK_FALSE(shares_cpu_package(card("0005:01:00.0", "NVIDIA RTX"), sysfs.root()));
}

TEST_CASE("an Intel NPU's energy is read from its generation's place, and wraps at 32 bits") {
  using Layout = std::pair<std::string, int>;
  const Layout layout = GENERATE(Layout{"0x130670b2", 0x628}, Layout{"0x3072005", 0x5d0}, Layout{"0x3086000", 0x670});
  const Sysfs sysfs;
  const auto set = [&](std::uint32_t word) {
    std::string telemetry(4096, '\x55');
    std::memcpy(telemetry.data() + layout.second, &word, sizeof word);
    sysfs.put("class/intel_pmt/telem2/telem", telemetry);
  };
  const Device npu{.id = "npu0", .device_class = DeviceClass::npu, .name = "Intel(R) AI Boost"};
  sysfs.put("class/intel_pmt/telem1/guid", "0x1234");
  CHECK_THAT(sysfs.of(npu).problem, mentions("known layout"));
  sysfs.put("class/intel_pmt/telem2/guid", layout.first);
  set(0xffffc000);
  Reader reader(sysfs.of(npu));
  set(0x8000);
  CHECK(reader.read().joules() == Approx(3));
  CHECK(shares_cpu_package(npu, sysfs.root()));
}

TEST_CASE("NVML's cards are matched by UUID or address, not by their order") {
  const std::string cards = "GPU-b 0000:02:00.0 200 old  GPU-a 0000:01:00.0 100 old";
  const auto watts = [&](const Device& device) { return Reader(nvml(device, cards).open()).read().joules() / 0.1; };
  CHECK(watts(card("0000:01:00.0", "NVIDIA A")) == Approx(100));
  CHECK(watts(card("", "NVIDIA B", "GPU-b")) == Approx(200));
  CHECK(watts(card("0000:02:00.0", "NVIDIA B", "GPU-spelt-otherwise")) == Approx(200));
  CHECK_THAT(nvml(card("0000:03:00.0", "NVIDIA C"), cards).open().problem, mentions("cannot find this card"));
}

TEST_CASE("NVML tells ECC and MIG, and a slice has no meter") {
  const Device device = card("0000:01:00.0", "NVIDIA A");
  const Meter whole = nvml(device, "GPU-a 0000:01:00.0 100 works").open();
  CHECK((whole.present() && !whole.gauge && whole.ecc == true && whole.mig == false));
  for (const Meter& slice : {nvml(device, "GPU-a 0000:01:00.0 100 mig").open(),
                             nvml(card("0000:01:00.0", "NVIDIA A", "MIG-1"), "GPU-a 0000:01:00.0 100 old").open()}) {
    CHECK_THAT(slice.problem, mentions("MIG slice"));
    CHECK(slice.mig == true);
  }
  CHECK_THAT(nvml(device, "GPU-a 0000:01:00.0 100 mismatched").open().fix, mentions("reboot"));
}

TEST_CASE("a driver that crashes, or loses its card, leaves a cause") {
  using Case = std::pair<std::string, std::string>;
  const Case failure = GENERATE(Case{"crashes", "SIGABRT"}, Case{"lost", "GPU is lost"});
  Sampler sampler(nvml(card("0000:01:00.0", "NVIDIA A"), "GPU-a 0000:01:00.0 100 " + failure.first), steady_seconds());
  sampler.start();
  REQUIRE(sampler.await(
      [](const Sampler::State& state) { return !state.log.last_failure().empty() || !state.meter.present(); }, 60));
  const Sampler::State state = sampler.state();
  CHECK_THAT(state.meter.problem + state.log.fault(1000), mentions(failure.second));
}
