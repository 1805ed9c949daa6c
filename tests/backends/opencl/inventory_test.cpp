#include "backends/opencl/inventory.hpp"

#include <algorithm>
#include <random>

#include "backends/opencl/ability.hpp"
#include "manifest/work_reader.hpp"
#include "support/catch.hpp"

namespace triroute::opencl {
namespace {

UnitFacts cpu_unit(int compute_units, std::vector<Precision> precisions = {Precision::f32}) {
  return {.platform = "Portable Computing Language",
          .compute_units = compute_units,
          .largest_buffer = 1 << 27,
          .precisions = std::move(precisions)};
}

UnitFacts gpu_unit(const std::string& platform, unsigned vendor, const std::string& address,
                   const std::string& uuid = "") {
  return {.platform = platform,
          .device = {.device_class = DeviceClass::gpu, .name = platform, .pci_address = address, .uuid = uuid},
          .vendor = vendor,
          .largest_buffer = 1 << 27};
}

Support support_on(const std::vector<UnitFacts>& units, const std::string& ops, int cores,
                   const Shape& image = {8, 8, 3}) {
  Work work = read_work(R"({"kind": "pixel", "ops": )" + ops + "}");
  work.typical_input = {{DType::u8, image}};
  return support_of(arrange(units).at(0).description, work, Precision::f32, cores);
}

TEST_CASE("every unit of the CPU is a lane of one processor, which has the precisions that they share") {
  const std::vector units{cpu_unit(1, {Precision::f64, Precision::f32}), gpu_unit("Intel", 0x8086, ""), cpu_unit(1)};
  const std::vector<Processor> processors = arrange(units);
  REQUIRE(processors.size() == 2);
  CHECK(processors[0].description.device.id == "cpu");
  CHECK(processors[0].units == std::vector<std::size_t>{0, 2});
  CHECK(processors[0].description.precisions == std::vector{Precision::f32});
  CHECK(processors[1].description.device.slots == 2);
  CHECK(vendor_of(processors[1].description) == 0x8086);
}

TEST_CASE("GPUs get the same numbers in any order, and no card is counted twice") {
  std::vector units{
      gpu_unit("NVIDIA CUDA", 0x10de, "0000:c1:00.0", "MIG-b"),
      gpu_unit("NVIDIA CUDA", 0x10de, "0000:c1:00.0", "MIG-a"),
      gpu_unit("NVIDIA CUDA", 0x10de, "0000:01:00.0", "GPU-c"),
      gpu_unit("Portable Computing Language", 0x10de, "0000:01:00.0"),
      gpu_unit("AMD APP", 0x1002, "0000:41:00.0"),
      gpu_unit("rusticl", 0x1002, "0000:41:00.0", "GPU-d"),
      gpu_unit("rusticl", 0x1002, "0000:42:00.0", "GPU-e"),
      gpu_unit("Clover", 0x1002, ""),
      gpu_unit("ARM", 0x13b5, ""),
      gpu_unit("ARM", 0x13b5, ""),
  };
  std::mt19937 random(3);
  for (int round = 0; round < 50; ++round) {
    std::ranges::shuffle(units, random);
    std::string found;
    for (const Processor& processor : arrange(units)) {
      const Device& device = processor.description.device;
      found += fmt::format("{} {} {}; ", device.id, units[processor.units.at(0)].platform, device.uuid);
    }
    REQUIRE(
        found ==
        "gpu0 NVIDIA CUDA GPU-c; gpu1 AMD APP ; gpu2 rusticl GPU-e; gpu3 NVIDIA CUDA MIG-a; gpu4 NVIDIA CUDA MIG-b; "
        "gpu5 ARM ; gpu6 ARM ; ");
  }
}

TEST_CASE("lanes on the CPU stay within the budget of cores") {
  const std::string gray = R"([{"op": "gray"}])";
  CHECK(support_on({cpu_unit(16)}, gray, 4).cores_per_lane == 4);
  CHECK(support_on({cpu_unit(16)}, gray, 4).max_lanes == 1);
  CHECK(support_on({cpu_unit(16), cpu_unit(16)}, gray, 4).cores_per_lane == 2);
  CHECK(support_on({cpu_unit(1), cpu_unit(1)}, gray, 8).cores_per_lane == 1);
  CHECK(support_on({cpu_unit(1), cpu_unit(1)}, gray, 8).max_lanes == 2);
}

TEST_CASE("an image beyond the largest buffer is an obstacle") {
  const std::vector gpu{gpu_unit("Intel", 0x8086, "")};
  CHECK(support_on(gpu, R"([{"op": "gray"}])", 1, {4096, 4096, 3}).ok());
  CHECK_THAT(support_on(gpu, R"([{"op": "tensor"}])", 1, {4096, 4096, 3}).obstacles.at(0),
             mentions("192 MiB") && mentions("128 MiB"));
}

}  // namespace
}  // namespace triroute::opencl
