// The meters of AMD's and Intel's cards, and a Jetson's rails.

#include <algorithm>
#include <map>

#include "core/parse.hpp"
#include "energy/meters/sysfs.hpp"
#include "io/surroundings.hpp"

namespace triroute::meters {
namespace {

constexpr double kGaugePeriod = 0.05;

std::optional<Meter> amdgpu_meter(const std::string& folder, const std::string& hwmon) {
  std::vector<std::string> paths{hwmon + "/power1_average", hwmon + "/power1_input"};
  std::erase_if(paths, [](const std::string& path) { return !path_exists(path); });
  if (paths.empty()) return std::nullopt;
  if (auto refusal = unreadable(paths.back(), paths.back())) return refusal;
  if (const std::string mode = read_value(folder + "/current_compute_partition"); !mode.empty() && mode != "SPX") {
    return no_meter(fmt::format("the card is partitioned ({}), and its meter covers all of it", mode));
  }
  // Some cards list both files and answer only one.
  const auto read = [paths] {
    try {
      return read_count(paths.front());
    } catch (const Error&) {
      return read_count(paths.back());
    }
  };
  return Meter{.facts = {"amdgpu hwmon", is_apu(folder) ? "the whole APU" : "the card's processor", kGaugePeriod},
               .channels = {{"power1", read}},
               .gauge = true};
}

std::optional<Meter> intel_meter(const std::string& driver, const std::string& hwmon) {
  constexpr double kPeriod = 0.01;
  // The second is a part of the first.
  for (const auto& [name, scope] : {std::pair("energy1", "the whole card"), {"energy2", "the card's processor"}}) {
    const std::string path = fmt::format("{}/{}_input", hwmon, name);
    if (!path_exists(path)) continue;
    return unreadable(path, path)
        .value_or(Meter{.facts = {driver + " hwmon", scope, kPeriod}, .channels = {file_channel(name, path)}});
  }
  return std::nullopt;
}

struct Rail {
  std::string hwmon;
  int number = 0;
};

std::map<std::string, Rail> jetson_rails(const std::string& sysfs) {
  constexpr int kRailsOnAChip = 3;
  std::map<std::string, Rail> rails;
  for (const std::string& chip : entries_of(sysfs + "/bus/i2c/drivers/ina3221")) {
    for (const std::string& hwmon : entries_of(chip + "/hwmon")) {
      for (int number = 1; number <= kRailsOnAChip; ++number)
        rails.try_emplace(read_value(fmt::format("{}/in{}_label", hwmon, number)), Rail{hwmon, number});
    }
  }
  return rails;
}

}  // namespace

bool is_apu(const std::string& folder) {
  // Only an APU has a north bridge to tell the voltage of.
  return std::ranges::any_of(entries_of(folder + "/hwmon"),
                             [](const std::string& hwmon) { return read_value(hwmon + "/in1_label") == "vddnb"; });
}

std::optional<Meter> hwmon_meter(const std::string& folder) {
  for (const std::string& hwmon : entries_of(folder + "/hwmon")) {
    // Others, such as i915_gt0, meter a part of the card.
    const std::string driver = read_value(hwmon + "/name");
    if (driver == "amdgpu") return amdgpu_meter(folder, hwmon);
    if (driver == "i915" || driver == "xe") return intel_meter(driver, hwmon);
  }
  return std::nullopt;
}

std::optional<Meter> jetson_meter(const std::string& sysfs) {
  const std::map<std::string, Rail> rails = jetson_rails(sysfs);
  // Rails overlap, so only a set that is known to cover the module once will do.
  for (const auto& names : {std::vector<std::string>{"VDD_IN"}, {"VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0"}}) {
    if (!std::ranges::all_of(names, [&](const std::string& name) { return rails.contains(name); })) continue;
    Meter meter{.facts = {.name = "Jetson rails", .period = kGaugePeriod}, .gauge = true};
    for (const std::string& name : names) {
      const auto& [hwmon, number] = rails.at(name);
      const std::string millivolts = fmt::format("{}/in{}_input", hwmon, number);
      const std::string milliamperes = fmt::format("{}/curr{}_input", hwmon, number);
      for (const std::string& path : {millivolts, milliamperes}) {
        if (auto refusal = unreadable(path, sysfs + "/bus/i2c/drivers/ina3221/*/hwmon/*/*_input")) return refusal;
      }
      meter.channels.push_back({name, [=] { return read_count(millivolts) * read_count(milliamperes); }});
      const double interval = parse_number<double>(read_value(hwmon + "/update_interval")).value_or(0) / 1000;
      meter.facts.period = std::max(meter.facts.period, interval);
    }
    return meter;
  }
  return std::nullopt;
}

}  // namespace triroute::meters
