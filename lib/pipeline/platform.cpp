#include "pipeline/platform.hpp"

#include <algorithm>

#include "backends/registry.hpp"
#include "io/system.hpp"
#include "manifest/values.hpp"
#include "pipeline/real_platform.hpp"
#include "pipeline/simulated_platform.hpp"

namespace triroute {

Platform::Platform(const Options& options)
    : cores(options.cores.value_or(available_cores())), memory(available_memory() / 2) {
  if (options.memory)
    memory = std::min(1e18, *convert(positive_quantity(*options.memory, "--memory", Dimension::size).value, "B"));
  cpu_ = {.id = "cpu", .name = processor_name(), .slots = cores, .memory = memory};
  host_ = host_backends(cpu_);
  for (const auto& backend : host_) references.push_back(backend.get());
}

void Platform::offer(const std::vector<std::unique_ptr<Backend>>& owned) {
  for (const auto& backend : owned) backends.push_back(backend.get());
  devices = devices_of(backends);
}

std::unique_ptr<Platform> open_platform(const Options& options, const Manifest* manifest, bool refresh) {
  if (options.machine) return open_simulated_platform(options, manifest);
  if (manifest != nullptr) return open_real_platform(options, *manifest, refresh);
  return open_real_platform(
      options,
      Manifest{.power = options.overrides.power_file ? read_power_file(*options.overrides.power_file) : PowerTable()},
      refresh);
}

}  // namespace triroute
