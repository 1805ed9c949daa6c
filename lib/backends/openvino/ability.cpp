#include "backends/openvino/ability.hpp"

#include <algorithm>
#include <numeric>

namespace triroute::openvino {
namespace {

/// With fewer items than this for each core, cores would stand idle at the end unless they share an item.
constexpr std::int64_t kRoundsToBalance = 4;

}  // namespace

Support support_of(const Description& description, const Work& work, Precision precision, int cores) {
  if (work.kind() != Kind::infer) return {.obstacles = {"OpenVINO runs only models"}, .other_kind = true};
  const bool on_npu = description.device.device_class == DeviceClass::npu;
  if (std::ranges::count(description.precisions, precision) == 0) {
    return {{fmt::format("{}: {}", name_of(precision),
                         on_npu ? "an NPU computes in f16" : "OpenVINO has no such arithmetic on this processor")}};
  }
  Support support{.implementation = implementation_on(description.device), .provisional = true};
  if (!on_npu && work.items < kRoundsToBalance * cores)
    support.cores_per_lane = cores / static_cast<int>(std::gcd<std::int64_t>(work.items, cores));
  return support;
}

}  // namespace triroute::openvino
