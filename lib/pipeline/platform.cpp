#include "pipeline/platform.hpp"

#include <algorithm>
#include <filesystem>

#include "backends/registry.hpp"
#include "backends/sim/sim_backend.hpp"
#include "core/clock.hpp"
#include "core/hash.hpp"
#include "cost/machine_costs.hpp"
#include "cost/profile.hpp"
#include "io/file.hpp"
#include "io/system.hpp"
#include "manifest/values.hpp"

namespace triroute {
namespace {

void append(std::vector<Backend*>& to, const std::vector<std::unique_ptr<Backend>>& owned) {
  for (const auto& backend : owned) to.push_back(backend.get());
}

bool could_use_drivers(const Job& job) { return job.command() == nullptr || job.command()->uses; }

class RealPlatform final : public Platform {
 public:
  RealPlatform(const Options& options, const Manifest& manifest, bool refresh)
      : Platform(options),
        started_(options.started),
        profile_(cache_folder().empty() ? "" : cache_folder() + "/profile") {
    if (refresh || std::ranges::any_of(manifest.jobs, could_use_drivers)) {
      Discovery found =
          driver_backends({std::filesystem::read_symlink("/proc/self/exe"), cpu_, cores, refresh, manifest.jobs});
      others_ = std::move(found.backends);
      notices = std::move(found.notices);
    }
    append(backends, host_);
    append(backends, others_);
    devices = devices_of(backends);
    power = modelled_power(devices, manifest, available_cores());
  }

  Cost cost(const Candidate& candidate, const Job& job, const Samples& seen) const override {
    const Cost remembered = profile_.cost(cost_key(candidate, job, cores));
    Cost cost = seen.chunks() > 0 && job.command() == nullptr ? seen.estimate() : remembered;
    cost.first_setup = remembered.first_setup;
    if (!cost.known() && job.work.estimate) cost = {.evidence = Evidence::estimate, .time = *job.work.estimate};
    const double watts = lane_power(candidate);
    cost.setup_energy = cost.setup * watts;
    cost.energy = cost.time * watts;
    cost.companion_share = watts > 0 ? companion_power(candidate) / watts : 0;
    return cost;
  }

  double lane_power(const Candidate& candidate) const override {
    return power[candidate.device].per_slot * candidate.support.cores_per_lane + companion_power(candidate);
  }

  // Every edge passes through host memory, and a route's own copies are in its cost.
  double transfer(const Job& /*from*/, const Job& /*to*/) const override { return 0; }
  double join(std::span<const Job> jobs) const override { return profile_.cost(join_key(jobs)).time; }

  std::optional<Roofline> roofline(Backend& backend, Measure measure) override {
    const std::uint64_t key = hardware_key(backend.describe(), cores);
    if (measure == Measure::always || (measure == Measure::if_unknown && !profile_.roofline(key))) {
      if (const std::optional<Roofline> measured = backend.measure(cores)) profile_.learn(key, *measured);
    }
    return profile_.roofline(key);
  }

  double now() const override { return steady_seconds() - started_; }
  exec::RunRecord execute(exec::Run run) override {
    return exec::run_in_real_time(std::move(run), [this] { return now(); });
  }
  double end_time(const exec::RunRecord& /*record*/) const override { return now(); }

  void learn(std::span<const Job> jobs, const Routing& routing, const exec::RunRecord& record,
             std::optional<double> join_time) override {
    for (std::size_t index = 0; index < routing.candidates.size(); ++index) {
      const Candidate& candidate = routing.candidates[index];
      const Job& job = jobs[candidate.job];
      if (!record.dropped[index])
        profile_.learn(cost_key(candidate, job, cores), record.samples[index],
                       record.jobs[candidate.job].completed == job.work.items);
    }
    Samples joining;
    if (join_time) joining.add_chunk({1, *join_time});
    profile_.learn(join_key(jobs), joining, true);
  }

  void save() const override { profile_.save(); }

 private:
  /// Of the accelerator that a command holds, or of the core that feeds an accelerator.
  double companion_power(const Candidate& candidate) const {
    if (candidate.holds >= 0) return power[candidate.holds].per_slot * devices[candidate.holds].slots;
    return devices[candidate.device].device_class == DeviceClass::cpu ? 0 : power.front().per_slot;
  }

  static std::uint64_t join_key(std::span<const Job> jobs) {
    std::uint64_t key = 0;
    for (const Job& job : jobs) key = quick_hash(fmt::format("join {} {}", job.signature, job.work.items), key);
    return key;
  }

  double started_;
  Profile profile_;
};

class SimulatedPlatform final : public Platform {
 public:
  SimulatedPlatform(const Options& options, const Manifest* manifest)
      : Platform(options), machine_(read_machine(*options.machine, manifest)) {
    simulated = true;
    units = machine_.units;
    others_ = make_sim_backends(machine_, references);
    append(backends, others_);
    devices = devices_of(backends);
    power = simulated_power(devices, machine_, manifest != nullptr ? manifest->targets : Targets());
  }

  Cost cost(const Candidate& candidate, const Job& job, const Samples& /*seen*/) const override {
    const MachineDevice* held = candidate.holds >= 0 ? &machine_.devices[candidate.holds] : nullptr;
    return machine_cost({machine_.devices[candidate.device], candidate.runtime(), candidate.precision, held}, job.work,
                        units);
  }

  double lane_power(const Candidate& /*candidate*/) const override { return 0; }

  double transfer(const Job& from, const Job& to) const override {
    const auto found = machine_.transfers.find({from.id(), to.id()});
    return found == machine_.transfers.end() ? 0 : found->second;
  }

  double join(std::span<const Job> /*jobs*/) const override { return machine_.join; }
  std::optional<Roofline> roofline(Backend& backend, Measure /*measure*/) override { return backend.measure(cores); }
  double now() const override { return 0; }
  exec::RunRecord execute(exec::Run run) override { return exec::run_in_virtual_time(std::move(run)); }
  double end_time(const exec::RunRecord& record) const override {
    return record.end + (record.stop_cause ? 0 : machine_.join);
  }

  // A machine file's costs are stated, so there is nothing to learn.
  void learn(std::span<const Job> /*jobs*/, const Routing& /*routing*/, const exec::RunRecord& /*record*/,
             std::optional<double> /*join_time*/) override {}
  void save() const override {}

 private:
  Machine machine_;
};

}  // namespace

Platform::Platform(const Options& options)
    : cores(options.cores.value_or(available_cores())), memory(available_memory() / 2) {
  if (options.memory)
    memory = std::min(1e18, *convert(positive_quantity(*options.memory, "--memory", Dimension::size).value, "B"));
  cpu_ = {.id = "cpu", .name = processor_name(), .slots = cores, .memory = memory};
  host_ = host_backends(cpu_);
  append(references, host_);
}

std::unique_ptr<Platform> open_platform(const Options& options, const Manifest* manifest, bool refresh) {
  if (options.machine) return std::make_unique<SimulatedPlatform>(options, manifest);
  if (manifest != nullptr) return std::make_unique<RealPlatform>(options, *manifest, refresh);
  return std::make_unique<RealPlatform>(
      options,
      Manifest{.power = options.overrides.power_file ? read_power_file(*options.overrides.power_file) : PowerTable()},
      refresh);
}

}  // namespace triroute
