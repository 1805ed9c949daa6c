#include "backends/opencl/ability.hpp"

#include <algorithm>

#include "backends/opencl/inventory.hpp"
#include "backends/opencl/kernel/kernel_ability.hpp"
#include "backends/opencl/model/model_ability.hpp"
#include "backends/opencl/pixel/pixel_ability.hpp"

namespace triroute::opencl {
namespace {

struct Ability {
  Kind kind;
  /// In general, or for some work of this kind.
  std::vector<SupportEntry> (*entries)(const Description&, const Work*);
  Support (*support)(const Description&, const Work&, Precision);
};

constexpr Ability kAbilities[] = {
    {Kind::pixel, pixel_entries, pixel_support},
    {Kind::kernel, kernel_entries, kernel_support},
    {Kind::infer, model_entries, model_support},
    {Kind::matmul, matmul_entries, matmul_support},
};

std::string other_kind_reason(const Description& description) {
  return description.runtime == kOneDnnRuntime ? "oneDNN runs only models and products"
                                               : "this kind of job does not run on OpenCL";
}

bool is_offered(const Description& description, Kind kind) {
  return description.runtime != kOneDnnRuntime || kind == Kind::infer || kind == Kind::matmul;
}

const Ability* ability_for(const Description& description, const Work& work) {
  if (!is_offered(description, work.kind())) return nullptr;
  const auto* ability = std::ranges::find(kAbilities, work.kind(), &Ability::kind);
  return ability == std::end(kAbilities) ? nullptr : ability;
}

}  // namespace

std::vector<SupportEntry> support_entries(const Description& description, const Work* work) {
  if (work != nullptr) {
    if (const Ability* ability = ability_for(description, *work)) return ability->entries(description, work);
    return {{std::string(name_of(work->kind())), "any", "", other_kind_reason(description)}};
  }
  std::vector<SupportEntry> entries;
  for (const Ability& ability : kAbilities) {
    if (is_offered(description, ability.kind))
      std::ranges::move(ability.entries(description, nullptr), std::back_inserter(entries));
  }
  return entries;
}

Support support_of(const Description& description, const Work& work, Precision precision, int cores) {
  const Ability* ability = ability_for(description, work);
  if (ability == nullptr)
    return {.obstacles = {fmt::format("{}: {}", name_of(work.kind()), other_kind_reason(description))},
            .other_kind = true};
  Support support = ability->support(description, work, precision);
  if (description.device.device_class == DeviceClass::cpu) {
    support.max_lanes = description.units.size();
    support.cores_per_lane = std::max(1, std::min(cores / support.max_lanes, compute_units_of(description)));
  }
  return support;
}

}  // namespace triroute::opencl
