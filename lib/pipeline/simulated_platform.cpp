#include "pipeline/simulated_platform.hpp"

#include <algorithm>

#include "backends/registry.hpp"
#include "backends/sim/sim_backend.hpp"
#include "cost/machine_costs.hpp"
#include "pipeline/real_platform.hpp"

namespace triroute {
namespace {

class SimulatedPlatform final : public Platform {
 public:
  SimulatedPlatform(const Options& options, const Manifest* manifest)
      : Platform(options), machine_(read_machine(*options.machine, manifest)) {
    simulated = true;
    units = machine_.units;
    if (manifest != nullptr && has_kernel_job(*manifest)) {
      for (auto& backend : driver_backends({own_executable(), cpu_, cores}).backends) {
        if (is_kernel_reference(*backend)) references.push_back(host_.emplace_back(std::move(backend)).get());
      }
    }
    others_ = make_sim_backends(machine_, references);
    offer(others_);
    power = simulated_power(devices, machine_, manifest != nullptr ? manifest->targets : Targets());
  }

  Cost cost(const Candidate& candidate, const Job& job, const Samples& /*seen*/) const override {
    const MachineDevice* held = candidate.holds >= 0 ? &machine_.devices[candidate.holds] : nullptr;
    Cost cost = machine_cost({machine_.devices[candidate.device], candidate.runtime(), candidate.precision, held},
                             job.work, units);
    if (energy_stated(candidate)) cost.energy_evidence = cost.evidence;
    return cost;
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

  Reckoning energy(const Routing& routing, const exec::RunRecord& record, std::span<const Cost> costs, double time,
                   bool /*ended*/) override {
    std::vector<RouteEnergy> routes(routing.candidates.size());
    std::vector<std::optional<double>> above_idle(devices.size());
    const auto charge = [&](int device, double energy) {
      above_idle[device] = above_idle[device].value_or(0) + energy;
    };
    for (const auto& [key, route] : record.routes) {
      const Candidate& candidate = routing.candidates[route.candidate];
      const Cost& cost = costs[route.candidate];
      charge(candidate.device, route.energy * (1 - cost.companion_share));
      if (candidate.holds >= 0) charge(candidate.holds, route.energy * cost.companion_share);
      RouteEnergy& energy = routes[route.candidate];
      energy.basis = energy_stated(candidate) ? EnergyBasis::simulated : EnergyBasis::unavailable;
      energy.total += route.energy;
      energy.working = std::max(0.0, energy.total - cost.setup_energy);
    }
    return {account_energy(power, above_idle, time), std::move(routes)};
  }

  // A machine file's costs are stated, so there is nothing to learn.
  void learn(std::span<const Job> /*jobs*/, const Routing& /*routing*/, const exec::RunRecord& /*record*/,
             std::optional<double> /*join_time*/) override {}
  void save() const override {}

 private:
  bool energy_stated(const Candidate& candidate) const {
    return machine_.devices[candidate.device].energy_known && machine_.devices[accelerator_of(candidate)].energy_known;
  }

  Machine machine_;
};

}  // namespace

std::unique_ptr<Platform> open_simulated_platform(const Options& options, const Manifest* manifest) {
  return std::make_unique<SimulatedPlatform>(options, manifest);
}

}  // namespace triroute
