#include "energy/power_model.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "device/candidates.hpp"

namespace triroute {
namespace {

DevicePower coverage(const Device& device, std::span<const Device> devices, const Targets& targets) {
  bool named = false;
  for (const Selector& selector : targets.energy_devices) {
    check_selector(selector, devices);
    named = named || selects(selector.value, device, "");
  }
  return {.always_on = device.device_class == DeviceClass::cpu, .counted = named || targets.energy_devices.empty()};
}

}  // namespace

std::vector<DevicePower> modelled_power(std::span<const Device> devices, const Manifest& manifest, int all_cores) {
  for (const auto& [name, entry] : manifest.power) check_selector({name, entry.place}, devices);
  std::vector<DevicePower> powers;
  for (const Device& device : devices) {
    DevicePower& power = powers.emplace_back(coverage(device, devices, manifest.targets));
    auto entry = manifest.power.find(device.id);
    if (entry == manifest.power.end()) entry = manifest.power.find(std::string(name_of(device.device_class)));
    if (entry == manifest.power.end()) continue;
    const Power& stated = entry->second.value;
    power.basis = EnergyBasis::modelled;
    power.idle = stated.idle;
    power.most = stated.active - stated.idle;
    power.per_slot = *power.most / (power.always_on ? all_cores : device.slots);
  }
  return powers;
}

std::vector<DevicePower> simulated_power(std::span<const Device> devices, const Machine& machine,
                                         const Targets& targets) {
  std::vector<DevicePower> powers;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    DevicePower& power = powers.emplace_back(coverage(devices[i], devices, targets));
    power.basis = EnergyBasis::simulated;
    power.idle = machine.devices[i].idle_power;
  }
  return powers;
}

bool needs_energy(const Targets& targets) { return targets.energy || targets.objective == Objective::energy; }

std::string power_block(std::span<const Device> devices, std::span<const DevicePower> power) {
  constexpr auto kExamples = keywords(R"({"idle": "10 W", "active": "45 W"})", R"({"idle": "25 W", "active": "250 W"})",
                                      R"({"idle": "0.1 W", "active": "3 W"})");
  std::vector<std::string> entries;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    if (power[i].basis != EnergyBasis::unavailable) continue;
    entries.push_back(fmt::format("\"{}\": {}", devices[i].id, kExamples[static_cast<int>(devices[i].device_class)]));
  }
  return fmt::format(
      "add this to the manifest, with this machine's own watts, or put it in a file for --power:\n  \"power\": {{{}}}",
      join(entries));
}

std::string energy_obstacle(std::span<const Device> devices, std::span<const DevicePower> power,
                            const Targets& targets) {
  if (!needs_energy(targets)) return {};
  if (targets.measured_energy) {
    return R"("energy_basis" is "measured", but no meter is read here; set it to "modelled" to use "power" instead)";
  }
  if (std::ranges::none_of(power, &DevicePower::counted)) {
    return R"(energy cannot be checked: "energy_devices" names no device of this machine)";
  }
  for (std::size_t i = 0; i < devices.size(); ++i) {
    if (!power[i].always_on || !power[i].counted || power[i].basis != EnergyBasis::unavailable) continue;
    return fmt::format("energy cannot be checked: {} has no meter and no stated power; {}", devices[i].id,
                       power_block(devices, power));
  }
  return {};
}

EnergyAccount account_energy(std::span<const DevicePower> power, std::span<const std::optional<double>> above_idle,
                             double time) {
  EnergyAccount account{.basis = power.front().basis, .total = 0};
  for (int device = 0; device < std::ssize(power); ++device) {
    if (!power[device].counted || !(power[device].always_on || above_idle[device])) continue;
    DeviceEnergy& entry = account.devices.emplace_back(DeviceEnergy{device, power[device].basis});
    double work = above_idle[device].value_or(0);
    if (power[device].most) work = std::min(work, *power[device].most * time);
    if (entry.basis != EnergyBasis::unavailable) entry.value = power[device].idle * time + work;
    account.total = account.total && entry.value ? std::optional(*account.total + *entry.value) : std::nullopt;
    account.basis = account.total ? entry.basis : EnergyBasis::unavailable;
  }
  if (account.basis == EnergyBasis::unavailable) account.total.reset();
  return account;
}

}  // namespace triroute
