#include "energy/power_model.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "device/candidates.hpp"

namespace triroute {
namespace {

/// The device or class that a selector names. Power is a device's, whichever runtime reaches it.
std::string device_part(const Selector& selector, std::span<const Device> devices) {
  check_selector(selector, devices);
  if (find_keyword(kRuntimes, selector.value) && std::ranges::count(devices, selector.value, &Device::id) == 0) {
    throw Invalid(R"({}: "{}" is a runtime, and energy is counted by device; name one, or a class such as "gpu")",
                  selector.place, selector.value);
  }
  return selector.value.substr(0, selector.value.find('/'));
}

DevicePower coverage(const Device& device, std::span<const Device> devices, const Targets& targets) {
  bool named = false;
  for (const Selector& selector : targets.energy_devices) named |= selects(device_part(selector, devices), device, "");
  return {.always_on = device.device_class == DeviceClass::cpu, .counted = named || targets.energy_devices.empty()};
}

}  // namespace

std::vector<DevicePower> modelled_power(std::span<const Device> devices, const Manifest& manifest, int all_cores) {
  for (const auto& [name, entry] : manifest.power) {
    if (const std::string device = device_part({name, entry.place}, devices); device != name)
      throw Invalid(R"({}: power is stated for a whole device; write "{}")", entry.place, device);
  }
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
    const bool known = machine.devices[i].energy_known;
    power.basis = known ? EnergyBasis::simulated : EnergyBasis::unavailable;
    power.may_be_modelled = false;
    power.problem = known ? "it is simulated" : "the machine file has no energy for it";
    if (!known) power.fix = "record it again with --power, or state energies in the machine file";
    power.idle = machine.devices[i].idle_power;
  }
  return powers;
}

bool needs_energy(const Targets& targets) {
  return targets.energy || targets.per_item_energy || targets.objective == Objective::energy;
}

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

std::string energy_bar(int device, std::span<const Device> devices, std::span<const DevicePower> power,
                       const Targets& targets) {
  const DevicePower& own = power[device];
  if (!needs_energy(targets) || !own.counted || own.basis == EnergyBasis::measured) return {};
  const std::string& id = devices[device].id;
  const std::string remedy = own.fix.empty() ? "" : fmt::format(" (the fix: {})", own.fix);
  if (targets.measured_energy) {
    return fmt::format(R"("energy_basis" is "measured", but {} is not: {}{}; without that key, "power" can model it)",
                       id, own.problem, remedy);
  }
  if (own.basis != EnergyBasis::unavailable) return {};
  if (!own.may_be_modelled) return fmt::format("the energy of {} is not known: {}{}", id, own.problem, remedy);
  return fmt::format("the energy of {} is not known: it has no stated power, and is not measured: {}{};\n  {}", id,
                     own.problem, remedy, power_block(devices, power));
}

std::string energy_obstacle(std::span<const Device> devices, std::span<const DevicePower> power,
                            const Targets& targets) {
  if (!needs_energy(targets)) return {};
  if (std::ranges::none_of(power, &DevicePower::counted)) {
    return R"(energy cannot be checked: "energy_devices" names no device of this machine)";
  }
  std::string first_bar;
  bool any_usable = false;
  for (int device = 0; device < std::ssize(devices); ++device) {
    const std::string bar = energy_bar(device, devices, power, targets);
    if (!bar.empty() && power[device].always_on) return "energy cannot be checked: " + bar;
    any_usable = any_usable || (power[device].counted && bar.empty());
    if (first_bar.empty()) first_bar = bar;
  }
  return any_usable ? "" : "energy cannot be checked: " + first_bar;
}

EnergyAccount account_energy(std::span<const DevicePower> power, std::span<const std::optional<double>> above_idle,
                             double time) {
  EnergyAccount account;
  for (int device = 0; device < std::ssize(power); ++device) {
    if (!power[device].counted || !(power[device].always_on || above_idle[device])) continue;
    DeviceEnergy& entry = account.devices.emplace_back(DeviceEnergy{device, power[device].basis});
    double work = above_idle[device].value_or(0);
    if (power[device].most) work = std::min(work, *power[device].most * time);
    if (entry.basis != EnergyBasis::unavailable) entry.value = power[device].idle * time + work;
  }
  add_up(account, power);
  return account;
}

void add_up(EnergyAccount& account, std::span<const DevicePower> power) {
  // Where `energy_devices` names only devices that got no work, the total is an empty sum on their basis.
  const auto counted = std::ranges::find_if(power, &DevicePower::counted);
  account.basis = !account.devices.empty() ? account.devices.front().basis
                  : counted != power.end() ? counted->basis
                                           : EnergyBasis::unavailable;
  account.total = account.uncertainty = 0;
  for (const DeviceEnergy& entry : account.devices) {
    account.basis = combined(account.basis, entry.basis);
    *account.total += entry.value.value_or(0);
    account.uncertainty += entry.uncertainty;
  }
  if (account.basis == EnergyBasis::unavailable) account.total.reset();
}

}  // namespace triroute
