#include "backends/sim/sim_backend.hpp"

#include <algorithm>
#include <set>

#include "backends/sim/sim_program.hpp"
#include "core/text.hpp"
#include "cost/machine_costs.hpp"

namespace triroute {
namespace {

std::vector<Precision> precisions_of(const MachineDevice& device) {
  if (!device.precisions.empty()) return device.precisions;
  if (!device.datasheet)
    return {Precision::f64, Precision::f32, Precision::tf32, Precision::bf16, Precision::f16, Precision::i8};
  std::vector<Precision> precisions;
  for (const auto& peak : device.datasheet->peak) precisions.push_back(peak.first);
  return precisions;
}

class SimBackend final : public Backend {
 public:
  SimBackend(const Machine& machine, const MachineDevice& device, std::string runtime,
             std::span<Backend* const> computers, std::shared_ptr<bool> lost)
      : machine_(machine),
        device_(device),
        computers_(computers),
        lost_(std::move(lost)),
        description_{.device = {device.id, device.device_class, device.name, device.slots,
                                static_cast<std::uint64_t>(device.memory)},
                     .runtime = std::move(runtime),
                     .precisions = precisions_of(device)} {}

  const Description& describe() const override { return description_; }
  std::optional<Roofline> measure(int /*cores*/) override { return device_.datasheet; }

  Support supports(const Work& work, Precision precision, int /*cores*/) const override {
    const MachineRoute route{device_, description_.runtime, precision};
    if (std::string obstacle = why_uncosted(route, work); !obstacle.empty()) return {{std::move(obstacle)}};
    Support support{.implementation = "simulated", .cores_per_lane = slots_needed(route, work)};
    if (const StatedCost* stated = stated_cost(route, work)) {
      support.cores_per_lane = std::max(support.cores_per_lane, stated->slots);
      support.max_lanes = stated->lanes;
    }
    for (const std::string& operation : operation_names(work)) {
      if (!has_operator(operation))
        support.obstacles.push_back(fmt::format("{} is not among its operators", operation));
    }
    if (device_.memory > 0 && memory_needed(route, work) > device_.memory) {
      support.obstacles.push_back(fmt::format("an item needs {} of memory, and it has {}",
                                              format_quantity(memory_needed(route, work), "B"),
                                              format_quantity(device_.memory, "B")));
    } else if (support.cores_per_lane > device_.slots) {
      support.obstacles.push_back(
          fmt::format("the command needs {}, and it has {}", counted(support.cores_per_lane, "core"), device_.slots));
    }
    if (support.ok() && work.kind() != Kind::abstract && computer_for(work) == nullptr) {
      support.obstacles = computers_.back()->supports(work, work.precision, 1).obstacles;
    }
    support.provisional = work.kind() == Kind::kernel;
    return support;
  }

  std::vector<std::string> vet(const Work& work, Precision precision) const override {
    return computer_for(work)->vet(work, precision);
  }

  Prepared prepare(const Work& work, const ProgramOptions& options) override {
    const MachineDevice* held =
        options.held ? &*std::ranges::find(machine_.devices, options.held->id, &MachineDevice::id) : nullptr;
    Script script{.device = device_.id,
                  .cost = machine_cost({device_, description_.runtime, options.precision, held}, work, machine_.units),
                  .item_timeout = options.item_timeout,
                  .lost = lost_,
                  .runtime_lost = lost_to_job_.try_emplace(work.job, std::make_shared<bool>()).first->second};
    std::ranges::copy_if(device_.faults, std::back_inserter(script.faults), [&](const Fault& fault) {
      return (fault.job.empty() || fault.job == work.job) &&
             (fault.runtime.empty() || fault.runtime == description_.runtime);
    });
    std::unique_ptr<Program> computing;
    if (Backend* computer = computer_for(work)) {
      ProgramOptions real = options;
      if (!computer->supports(work, options.precision, INT32_MAX).ok()) real.precision = work.precision;
      real.threads = 1;
      real.item_timeout = 0;
      computing = computer->prepare(work, real).program;
    }
    const Cost cost = script.cost;
    // A stated set-up is transfer and launch.
    return {make_sim_program(std::move(script), std::move(computing)), cost.setup, cost.setup_energy, cost.setup};
  }

  std::vector<SupportEntry> support_list(const Work* work) const override {
    std::vector<SupportEntry> list;
    for (const std::string& name : work != nullptr          ? operation_names(*work)
                                   : operators() != nullptr ? *operators()
                                                            : std::vector<std::string>()) {
      const bool has = has_operator(name);
      list.push_back({name, "", has ? "simulated" : "", has ? "" : "not among its operators"});
    }
    return list;
  }

 private:
  /// Nothing where it has them all.
  const std::vector<std::string>* operators() const {
    auto found = device_.operators.find(description_.runtime);
    if (found == device_.operators.end()) found = device_.operators.find("");
    return found == device_.operators.end() ? nullptr : &found->second;
  }

  bool has_operator(const std::string& name) const {
    return operators() == nullptr || std::ranges::count(*operators(), lowercase(name)) > 0;
  }

  Backend* computer_for(const Work& work) const {
    const auto found = std::ranges::find_if(
        computers_, [&](Backend* computer) { return computer->supports(work, work.precision, INT32_MAX).ok(); });
    return found == computers_.end() ? nullptr : *found;
  }

  std::string why_uncosted(const MachineRoute& route, const Work& work) const {
    const auto* command = std::get_if<CommandWork>(&work.action);
    const bool stated = stated_cost(route, work) != nullptr;
    const bool on_cpu = device_.device_class == DeviceClass::cpu;
    if (command != nullptr && !stated && !on_cpu) return "commands run only on the CPU";
    if (command != nullptr && (stated || command->uses || device_.datasheet)) return {};
    const bool by_datasheet = device_.datasheet && !device_.costs.contains(work.job) && route.runtime == "sim" &&
                              (work.kind() != Kind::abstract || work.estimate);
    if (!device_.costs.contains(work.job) && !by_datasheet) return "the machine file gives it no cost for this job";
    const bool listed = std::ranges::count(description_.precisions, route.precision) > 0;
    if (stated ? listed || device_.precisions.empty()
               : by_datasheet && listed && device_.datasheet->peak.contains(route.precision))
      return {};
    return fmt::format("it does not run this job in {}", name_of(route.precision));
  }

  const Machine& machine_;
  const MachineDevice& device_;
  std::span<Backend* const> computers_;
  std::shared_ptr<bool> lost_;
  std::unordered_map<std::string, std::shared_ptr<bool>> lost_to_job_;
  Description description_;
};

}  // namespace

std::vector<std::unique_ptr<Backend>> make_sim_backends(const Machine& machine, std::span<Backend* const> computers) {
  std::vector<std::unique_ptr<Backend>> backends;
  for (const MachineDevice& device : machine.devices) {
    std::set<std::string> runtimes;
    for (const auto& job : device.costs) {
      for (const StatedCost& cost : job.second) runtimes.insert(cost.runtime);
    }
    if (runtimes.empty() || device.datasheet) runtimes.insert("sim");
    const auto lost = std::make_shared<bool>(false);
    for (const std::string& runtime : runtimes)
      backends.push_back(std::make_unique<SimBackend>(machine, device, runtime, computers, lost));
  }
  return backends;
}

}  // namespace triroute
