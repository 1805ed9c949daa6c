#include "backends/opencl/inventory.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <tuple>

namespace triroute::opencl {
namespace {

/// One chunk is copied while another is computed.
constexpr int kGpuSlots = 2;
constexpr std::string_view kVendorProperty = "vendor_id";
constexpr std::string_view kComputeUnitsProperty = "compute_units";
constexpr std::string_view kLargestBufferProperty = "max_allocation";

/// Platforms that serve other makers' cards, from the most capable to the least.
constexpr auto kGenericPlatforms = keywords("rusticl", kPoclPlatform, "clvk", "Clover");

std::size_t preference(const UnitFacts& unit) {
  const auto generic = find_keyword(kGenericPlatforms, unit.platform);
  return generic ? *generic + 1 : 0;
}

bool same_card(const UnitFacts& one, const UnitFacts& other) {
  const Device& a = one.device;
  const Device& b = other.device;
  // Partitions of a card share its address, but not its UUID.
  if (one.platform == other.platform) return !a.uuid.empty() && a.uuid == b.uuid && a.pci_address == b.pci_address;
  if (!a.pci_address.empty() && !b.pci_address.empty()) return a.pci_address == b.pci_address;
  // With nothing to tell them apart, leaving one out is safer than counting a card twice.
  return one.vendor == other.vendor;
}

void add_unit(Processor& processor, std::span<const UnitFacts> units, std::size_t position) {
  const UnitFacts& unit = units[position];
  Description& description = processor.description;
  if (processor.units.empty()) {
    description = {.device = unit.device, .runtime = std::string(kRuntime), .precisions = unit.precisions};
  }
  processor.units.push_back(position);
  std::erase_if(description.precisions, [&](Precision p) { return std::ranges::count(unit.precisions, p) == 0; });
  const std::string driver = fmt::format("{} {}", unit.platform, unit.driver);
  if (!description.driver.ends_with(driver)) description.driver += (description.driver.empty() ? "" : ", ") + driver;

  std::vector<Property>& properties = description.units.emplace_back(std::vector<Property>{
      {"name", unit.device.name},
      {"platform", unit.platform},
      {std::string(kVendorProperty), fmt::format("{:#06x}", unit.vendor)},
      {std::string(kComputeUnitsProperty), unit.compute_units},
      {std::string(kLargestBufferProperty), unit.largest_buffer},
  });
  properties.insert(properties.end(), unit.limits.begin(), unit.limits.end());
}

std::vector<std::size_t> distinct_gpus(std::span<const UnitFacts> units) {
  std::vector<std::size_t> best_first(units.size());
  std::iota(best_first.begin(), best_first.end(), 0);
  std::ranges::stable_sort(best_first, {},
                           [&](std::size_t i) { return std::pair(preference(units[i]), units[i].platform); });
  std::vector<std::size_t> gpus;
  for (const std::size_t i : best_first) {
    const auto is_twin = [&](std::size_t kept) { return same_card(units[kept], units[i]); };
    if (units[i].device.device_class == DeviceClass::gpu && std::ranges::none_of(gpus, is_twin)) gpus.push_back(i);
  }
  std::ranges::stable_sort(gpus, {}, [&](std::size_t i) {
    const Device& device = units[i].device;
    return std::tuple(device.pci_address.empty(), device.pci_address, device.uuid, device.name);
  });
  return gpus;
}

template <typename Value>
const Value& property(const Description& description, std::string_view name) {
  return std::get<Value>(std::ranges::find(description.units.front(), name, &Property::name)->value);
}

}  // namespace

std::vector<Processor> arrange(std::span<const UnitFacts> units) {
  std::vector<Processor> processors;
  Processor cpu;
  for (std::size_t i = 0; i < units.size(); ++i) {
    if (units[i].device.device_class == DeviceClass::cpu) add_unit(cpu, units, i);
  }
  cpu.description.device.id = "cpu";
  if (!cpu.units.empty()) processors.push_back(std::move(cpu));

  int number = 0;
  for (const std::size_t position : distinct_gpus(units)) {
    Processor& gpu = processors.emplace_back();
    add_unit(gpu, units, position);
    gpu.description.device.id = fmt::format("gpu{}", number++);
    gpu.description.device.slots = kGpuSlots;
  }
  return processors;
}

unsigned vendor_of(const Description& description) {
  return std::stoul(property<std::string>(description, kVendorProperty), nullptr, 16);
}

int compute_units_of(const Description& description) {
  return property<std::int64_t>(description, kComputeUnitsProperty);
}

std::size_t least_limit(const Description& description, std::string_view name) {
  std::int64_t value = INT64_MAX;
  for (const std::vector<Property>& unit : description.units) {
    const auto found = std::ranges::find(unit, name, &Property::name);
    if (found != unit.end()) value = std::min(value, std::get<std::int64_t>(found->value));
  }
  return value;
}

std::size_t largest_buffer_of(const Description& description) {
  return least_limit(description, kLargestBufferProperty);
}

}  // namespace triroute::opencl
