// Intel's and AMD's package counters. A package holds its cores and graphics, but not its memory; psys holds them all.
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <memory>

#include "core/parse.hpp"
#include "energy/meters/sysfs.hpp"
#include "io/file.hpp"
#include "io/surroundings.hpp"

namespace triroute::meters {
namespace {

constexpr double kRaplPeriod = 0.001;

struct Zone {
  std::string folder;
  std::string name;
};

/// Zones are told by name, since their numbers differ between machines.
std::vector<Zone> zones_to_sum(const std::string& sysfs, std::string_view family, RaplPart part) {
  std::vector<Zone> zones;
  for (const std::string& folder : entries_of(sysfs + "/class/powercap")) {
    if (std::filesystem::path(folder).filename().string().starts_with(family))
      zones.push_back({folder, read_value(folder + "/name")});
  }
  const auto is_package = [](const Zone& zone) { return zone.name.starts_with("package-"); };
  const bool has_package = std::ranges::any_of(zones, is_package);
  std::erase_if(zones, [&](const Zone& zone) {
    if (part == RaplPart::graphics) return zone.name != "uncore";
    return has_package ? !is_package(zone) && zone.name != "dram" : zone.name != "psys";
  });
  std::ranges::stable_partition(zones, is_package);
  return zones;
}

/// "0,18" or "0-1": one processor of each package.
std::vector<int> processors_in(const std::string& list) {
  constexpr int kMostProcessors = 8192;
  std::vector<int> processors;
  for (const std::string_view part : split_at(list, ',')) {
    const std::vector<std::string_view> ends = split_at(part, '-');
    const int last = std::min(parse_number<int>(ends.back()).value_or(-1), kMostProcessors);
    for (int processor = parse_number<int>(ends.front()).value_or(0); processor <= last; ++processor)
      processors.push_back(processor);
  }
  return processors;
}

/// Nothing, with `errno` set, where the kernel refuses.
std::optional<MeterChannel> perf_channel(const std::string& source, const std::string& event, int processor) {
  const std::string path = source + "/events/" + event;
  const std::string setting = read_value(path);  // event=0x02
  const double unit = parse_number<double>(read_value(path + ".scale")).value_or(0);
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = parse_number<std::uint32_t>(read_value(source + "/type")).value_or(0);
  attributes.config = std::strtoull(setting.c_str() + setting.find('=') + 1, nullptr, 0);
  const long opened = syscall(SYS_perf_event_open, &attributes, -1, processor, -1, PERF_FLAG_FD_CLOEXEC);
  if (opened < 0) return std::nullopt;
  const auto read_event = [counter = std::make_shared<Descriptor>(static_cast<int>(opened))] {
    std::uint64_t count = 0;
    if (read(counter->get(), &count, sizeof count) != sizeof count)
      throw Error("cannot read a perf event: {}", errno_text());
    return count;
  };
  return MeterChannel{.read = read_event, .unit = unit > 0 ? unit : 0x1p-32};
}

}  // namespace

std::optional<Meter> powercap_meter(const std::string& sysfs, RaplPart part) {
  // The second family is another way to the same counters.
  for (const std::string_view family : {"intel-rapl:", "intel-rapl-mmio:"}) {
    Meter meter{.facts = {.name = "RAPL (powercap)", .period = kRaplPeriod}};
    for (const Zone& zone : zones_to_sum(sysfs, family, part)) {
      const std::string path = zone.folder + "/energy_uj";
      if (auto refusal = unreadable(path, sysfs + "/class/powercap/intel-rapl*/energy_uj")) {
        if (zone.name == "dram") continue;
        return refusal;
      }
      MeterChannel& channel = meter.channels.emplace_back(file_channel(zone.name, path));
      channel.range = parse_number<std::uint64_t>(read_value(zone.folder + "/max_energy_range_uj")).value_or(0);
      channel.optional = zone.name == "dram";
    }
    meter.rests = part == RaplPart::graphics;
    if (!meter.channels.empty()) return meter;
  }
  return std::nullopt;
}

std::optional<Meter> perf_meter(const std::string& sysfs, RaplPart part) {
  const std::string source = sysfs + "/bus/event_source/devices/power";
  const auto has = [&](const char* event) { return access((source + "/events/" + event).c_str(), R_OK) == 0; };
  const char* const main = part == RaplPart::graphics ? "energy-gpu" : has("energy-pkg") ? "energy-pkg" : "energy-psys";
  if (!has(main)) return std::nullopt;
  const bool by_package = main == std::string_view("energy-pkg");
  std::vector<int> processors = processors_in(read_value(source + "/cpumask"));
  if (processors.empty()) return std::nullopt;
  if (!by_package) processors.resize(1);

  Meter meter{.facts = {.name = "RAPL (perf)", .period = kRaplPeriod}, .rests = part == RaplPart::graphics};
  for (const int processor : processors) {
    std::optional<MeterChannel> channel = perf_channel(source, main, processor);
    if (!channel) {
      const bool denied = errno == EACCES || errno == EPERM;
      return no_meter("cannot open RAPL's perf events: " + errno_text(),
                      denied ? "sudo sysctl kernel.perf_event_paranoid=0" : "");
    }
    channel->name = by_package ? fmt::format("package-{}", meter.channels.size()) : meter.rests ? "uncore" : "psys";
    meter.channels.push_back(*std::move(channel));
  }
  if (!by_package || !has("energy-ram")) return meter;
  for (const int processor : processors) {
    if (const std::optional<MeterChannel> memory = perf_channel(source, "energy-ram", processor))
      meter.channels.push_back({.name = "dram", .read = memory->read, .unit = memory->unit, .optional = true});
  }
  return meter;
}

}  // namespace triroute::meters
