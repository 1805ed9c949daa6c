// An Intel NPU's energy is one word of the platform's telemetry, at a place that depends on the generation.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "energy/meters/sysfs.hpp"
#include "io/file.hpp"
#include "io/surroundings.hpp"

namespace triroute::meters {
namespace {

struct TelemetryLayout {
  std::uint64_t guid;
  off_t offset;
};

constexpr std::array<TelemetryLayout, 6> kLayouts{{
    {0x130670b2, 0x628},  // Meteor Lake
    {0x1306a0b2, 0x628},  // Arrow Lake, in three kinds
    {0x1306a0b3, 0x628},
    {0x1306a0b4, 0x628},
    {0x3072005, 0x5d0},  // Lunar Lake
    {0x3086000, 0x670},  // Panther Lake
}};

std::uint64_t read_word(const std::string& path, off_t offset) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::uint32_t word = 0;
  const ssize_t size = file ? pread(file.get(), &word, sizeof word, offset) : -1;
  if (size != sizeof word) throw Error("cannot read {}: {}", path, size < 0 ? errno_text() : "it is too short");
  return word;
}

}  // namespace

std::optional<Meter> npu_telemetry_meter(const std::string& sysfs) {
  constexpr double kPeriod = 0.01;
  for (const std::string& folder : entries_of(sysfs + "/class/intel_pmt")) {
    const std::uint64_t guid = std::strtoull(read_value(folder + "/guid").c_str(), nullptr, 16);
    const auto* layout = std::ranges::find(kLayouts, guid, &TelemetryLayout::guid);
    if (layout == kLayouts.end()) continue;
    const std::string path = folder + "/telem";
    const MeterChannel channel{"npu", [=] { return read_word(path, layout->offset); }, 0x1p-14, 1ULL << 32};
    return unreadable(path, path)
        .value_or(Meter{.facts = {"Intel NPU telemetry", "the NPU", kPeriod}, .channels = {channel}, .rests = true});
  }
  return std::nullopt;
}

}  // namespace triroute::meters
