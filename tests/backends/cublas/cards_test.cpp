#include <random>

#include "backends/cublas/arrangement.hpp"
#include "backends/cublas/discover.hpp"
#include "support/catch.hpp"

namespace triroute::cublas {
namespace {

Device card(const std::string& id, const std::string& address, const std::string& uuid = "") {
  return {.id = id, .device_class = DeviceClass::gpu, .name = "H100", .pci_address = address, .uuid = uuid};
}

std::vector<std::string> ids_of(const std::vector<Device>& cards, const std::vector<Device>& gpus) {
  std::vector<std::string> ids;
  for (const std::optional<Device>& device : identify(cards, gpus)) ids.push_back(device ? device->id : "none");
  return ids;
}

TEST_CASE("a card has the name that OpenCL gave it, whatever its place in either list") {
  using Ids = std::vector<std::string>;
  const std::vector gpus{card("gpu0", "0000:00:02.0"), card("gpu1", "0000:41:00.0"), card("gpu2", "", "GPU-b")};
  CHECK(ids_of({card("", "0000:81:00.0", "GPU-b"), card("", "0000:41:00.0", "GPU-a")}, gpus) == Ids{"gpu2", "gpu1"});
  // One that only CUDA reaches takes no number from the others.
  CHECK(ids_of({card("", "0000:01:00.0"), card("", "0000:41:00.0")}, {gpus[0], gpus[1]}) == Ids{"gpu2", "gpu1"});
  // Slices share an address.
  CHECK(ids_of({card("", "0000:41:00.0", "MIG-a"), card("", "0000:41:00.0", "MIG-b")},
               {card("gpu0", "0000:41:00.0", "GPU-b")}) == Ids{"gpu1", "gpu0"});
  CHECK(ids_of({card("", "0000:41:00.0", "GPU-a")}, {card("gpu0", "")}) == Ids{"none"});
}

TEST_CASE("launches cover each product once, with the factors that broadcasting gives it") {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    const MatmulWork work{.shared_a = random() % 3 == 0, .shared_b = random() % 3 == 0};
    const std::int64_t items = 1 + random() % 3, outer = 1 + random() % 3, inner = 1 + random() % 3;
    const auto batch = [&] { return Shape{random() % 2 ? outer : 1, random() % 2 ? inner : 1, 2, 2}; };
    const std::array shapes{batch(), batch()};
    const Arrangement arrangement =
        arrange({.action = work}, Precision::f32, {{DType::f32, shapes[0]}, {DType::f32, shapes[1]}});
    const std::int64_t rows = arrangement.product.batch[0], columns = arrangement.product.batch[1];

    std::int64_t result = 0;
    for (const Launch& launch : launches_for(arrangement, items)) {
      REQUIRE(launch.result == result);
      for (std::int64_t i = 0; i < launch.count; ++i, ++result) {
        for (const int side : {0, 1}) {
          const Shape& shape = shapes[side];
          const std::int64_t item = arrangement.factors[side].shared ? 0 : result / (rows * columns);
          const std::int64_t wanted =
              (item * shape[0] + result / columns % rows % shape[0]) * shape[1] + result % columns % shape[1];
          REQUIRE(launch.first[side] + i * launch.steps[side] == wanted);
        }
      }
    }
    REQUIRE(result == items * rows * columns);
    if (shapes[0] == shapes[1] && !work.shared_a && !work.shared_b) CHECK(launches_for(arrangement, items).size() == 1);
  }
}

}  // namespace
}  // namespace triroute::cublas
