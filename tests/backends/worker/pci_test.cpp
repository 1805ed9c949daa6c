#include "backends/worker/pci.hpp"

#include <cstdlib>

#include "io/file.hpp"
#include "support/catch.hpp"
#include "support/folders.hpp"

namespace triroute::worker {
namespace {

class Bus {
 public:
  Bus() { unsetenv("CUDA_VISIBLE_DEVICES"); }

  void add(const std::string& address, unsigned pci_class, unsigned vendor, unsigned model,
           const std::string& driver = "") const {
    const std::string folder = root_ / ("bus/pci/devices/" + address);
    replace_file(folder + "/class", fmt::format("{:#08x}\n", pci_class));
    replace_file(folder + "/vendor", fmt::format("{:#06x}\n", vendor));
    replace_file(folder + "/device", fmt::format("{:#06x}\n", model));
    if (!driver.empty()) std::filesystem::create_symlink("../../drivers/" + driver, folder + "/driver");
  }
  void name(const std::string& database) const { replace_file(root_ / "pci.ids", database); }

  std::vector<Notice> notices(const std::vector<Reached>& reached = {}) const {
    return unreached_notices(scan_pci(root_.path()), reached, root_ / "pci.ids");
  }

 private:
  testing::TempDir root_;
};

TEST_CASE("consoles, virtual displays and other devices are no accelerators") {
  const Bus bus;
  CHECK(bus.notices().empty());
  bus.add("0000:00:01.0", 0x030000, 0x1a03, 0x2000, "ast");
  bus.add("0000:00:02.0", 0x030000, 0x1234, 0x1111);
  bus.add("0000:00:03.0", 0x030000, 0x1002, 0x515e, "radeon");
  bus.add("0000:00:04.0", 0x040300, 0x10de, 0x10fa, "snd_hda_intel");
  bus.add("0000:00:05.0", 0x118000, 0x8086, 0x1903);
  CHECK(bus.notices().empty());
}

TEST_CASE("an accelerator out of reach is named, with the fix that suits its state") {
  struct Case {
    unsigned pci_class, vendor, model;
    std::string driver, subject, advice;
  };
  const Case given = GENERATE(values<Case>({
      {0x030200, 0x10de, 0x2330, "nvidia", "NVIDIA GPU 10de:2330", "nvidia-opencl-icd"},
      {0x030000, 0x10de, 0x2684, "nouveau", "NVIDIA GPU 10de:2684", "nvidia-driver"},
      {0x030000, 0x10de, 0x2684, "vfio-pci", "NVIDIA GPU 10de:2684", "virtual machine"},
      {0x030000, 0x1002, 0x744c, "", "AMD GPU 1002:744c", "amdgpu"},
      {0x120000, 0x1002, 0x74a1, "amdgpu", "AMD GPU 1002:74a1", "ROCm"},
      {0x030000, 0x8086, 0x7d55, "i915", "Intel GPU 8086:7d55", "intel-opencl-icd"},
      {0x120000, 0x8086, 0x7d1d, "intel_vpu", "Intel NPU 8086:7d1d", "linux-npu-driver"},
      {0x120000, 0x8086, 0x7d1d, "", "Intel NPU 8086:7d1d", "intel_vpu"},
      {0x118000, 0x1022, 0x1502, "amdxdna", "AMD NPU 1022:1502", "no runtime for this maker's NPUs"},
      {0x030000, 0x1ed5, 0x0201, "mtgpu", "GPU 1ed5:0201", "its maker's OpenCL driver"},
  }));
  const Bus bus;
  bus.add("0000:41:00.0", given.pci_class, given.vendor, given.model, given.driver);
  const std::vector<Notice> notices = bus.notices();
  REQUIRE(notices.size() == 1);
  CHECK(notices[0].subject == given.subject + " at 0000:41:00.0");
  CHECK_THAT(notices[0].problem + notices[0].fix, mentions(given.advice));
}

TEST_CASE("a model's name comes from its own vendor's part of the database") {
  const Bus bus;
  bus.name(
      "# list\n1002  AMD\n\t2330  Not this\n10de  NVIDIA\n\t0020  Old\n\t\t1043 0200  Board\n# note\n"
      "\t2330  GH100 [H100]\n10df  Other\n\t2684  Nor this\n");
  bus.add("0000:01:00.0", 0x030200, 0x10de, 0x2330);
  bus.add("0000:02:00.0", 0x030200, 0x10de, 0x2684);
  CHECK(bus.notices().at(0).subject == "NVIDIA GH100 [H100] at 0000:01:00.0");
  CHECK(bus.notices().at(1).subject == "NVIDIA GPU 10de:2684 at 0000:02:00.0");
}

TEST_CASE("a card is reached by its address, or by its vendor where the runtime gives none") {
  const Bus bus;
  bus.add("0000:01:00.0", 0x030200, 0x10de, 0x2330, "nvidia");
  bus.add("0000:02:00.0", 0x030200, 0x10de, 0x2330, "nvidia");
  CHECK(bus.notices({{"0000:02:00.0", 0x10de}, {"", 0x10de}}).empty());
  CHECK(bus.notices({{"", 0x8086}}).size() == 2);

  setenv("CUDA_VISIBLE_DEVICES", "1", 1);
  const std::vector<Notice> notices = bus.notices({{"0000:02:00.0", 0x10de}});
  REQUIRE(notices.size() == 1);
  CHECK_THAT(notices[0].subject, mentions("0000:01:00.0"));
  CHECK_THAT(notices[0].problem, mentions("CUDA_VISIBLE_DEVICES is \"1\""));
}

}  // namespace
}  // namespace triroute::worker
