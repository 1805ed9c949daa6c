#include <algorithm>
#include <set>

#include "core/hash.hpp"
#include "pipeline/cost_table.hpp"
#include "pipeline/record_files.hpp"

namespace triroute {
namespace {

using namespace json_values;

/// A candidate's work on all its slots.
struct Share {
  std::int64_t items = 0;
  double busy = 0;
  exec::Tally tally;
};

Share share_of(const exec::RunRecord& record, int candidate) {
  Share share;
  for (auto route = record.routes.lower_bound({candidate, 0});
       route != record.routes.end() && route->first.first == candidate; ++route) {
    share.items += route->second.items;
    share.busy += route->second.busy;
    share.tally += route->second.tally;
  }
  return share;
}

double metered_energy(const RecordedRun& run, int candidate) {
  const RouteName& name = run.batch.route_names[candidate];
  if (run.report.energy.basis == EnergyBasis::unavailable) return 0;
  const auto row = std::ranges::find_if(run.report.routes, [&](const RouteRow& route) {
    return route.name.job == name.job && route.name.label == name.label;
  });
  return row == run.report.routes.end() ? 0 : row->energy.value_or(0);
}

bool flag(const std::vector<bool>& flags, int candidate) { return !flags.empty() && flags[candidate]; }

/// A short secret could be guessed from the hash of a command that holds it.
bool takes_a_setting(const Job& job, std::span<const std::string> settings) {
  const CommandWork* command = job.command();
  if (command == nullptr) return false;
  std::string words = command->cwd;
  for (const Pattern& argument : command->argv) words += argument.text();
  for (const auto& variable : command->env) words += variable.second.text();
  return std::ranges::any_of(settings, [&](const std::string& setting) {
    return words.find(setting.substr(setting.find('=') + 1)) != std::string::npos;
  });
}

class MachineRecorder {
 public:
  explicit MachineRecorder(const RecordedRun& run)
      : run_(run),
        batch_(run.batch),
        platform_(*run.batch.platform),
        layout_(batch_.refusals.empty() ? lay_out(batch_) : exec::Layout()) {}

  Json machine() const {
    Json devices = Json::array();
    for (int device = 0; device < std::ssize(platform_.devices); ++device) devices.push_back(device_json(device));
    Object object;
    object("description", nullptr)("units", Object()("time", platform_.units.time)("energy", platform_.units.energy));
    object("join", number(platform_.join(batch_.jobs)))("devices", std::move(devices));
    if (Json all = transfers(); !all.empty()) object("transfers", std::move(all));
    return object;
  }

 private:
  Json device_json(int index) const {
    const Device& device = platform_.devices[index];
    Object object;
    object("id", text(device.id))("class", name_of(device.device_class))("name", text(device.name));
    object("slots", device.slots)("idle_power", number(platform_.power[index].idle));
    if (platform_.power[index].basis == EnergyBasis::unavailable) object("energy", "unknown");
    // The CPU's figure is a budget, from what happened to be free.
    if (device.memory > 0 && device.device_class != DeviceClass::cpu) object("memory", device.memory);

    Object costs;
    Json faults = Json::array();
    for (int job = 0; job < std::ssize(batch_.routing.jobs); ++job) {
      Json entries = Json::array();
      for (const int candidate : routes_on(job, index)) {
        entries.push_back(cost_json(candidate));
        add_faults(faults, candidate);
      }
      if (!entries.empty()) costs(batch_.jobs[job].id(), std::move(entries));
    }
    object("costs", costs)("faults", std::move(faults));
    if (Json lists = recorded_operators(batch_, index); !lists.empty()) object("operators", std::move(lists));
    return object;
  }

  /// One for each runtime and precision: of those that differ only in what they hold, the busiest.
  std::vector<int> routes_on(int job, int device) const {
    std::vector<int> routes;
    for (const int index : batch_.routing.jobs[job].candidates) {
      const Candidate& candidate = batch_.routing.candidates[index];
      if (candidate.device != device || flag(run_.record.imprecise, index)) continue;
      const Candidate* last = routes.empty() ? nullptr : &batch_.routing.candidates[routes.back()];
      if (last == nullptr || last->backend != candidate.backend || last->precision != candidate.precision) {
        routes.push_back(index);
      } else if (share_of(run_.record, index).items > share_of(run_.record, routes.back()).items) {
        routes.back() = index;
      }
    }
    return routes;
  }

  int most_lanes(const Candidate& candidate) const {
    const auto holders = std::ranges::count_if(batch_.routing.jobs[candidate.job].candidates,
                                               [&](int other) { return batch_.routing.candidates[other].holds >= 0; });
    std::set<int> limits{candidate.support.max_lanes, static_cast<int>(holders)};
    if (!layout_.jobs.empty()) limits.insert(layout_.jobs[candidate.job].max_lanes);
    limits.erase(0);
    return limits.empty() || *limits.begin() >= platform_.devices[candidate.device].slots ? 0 : *limits.begin();
  }

  Json cost_json(int index) const {
    const Candidate& candidate = batch_.routing.candidates[index];
    const Job& job = batch_.jobs[candidate.job];
    Object object;
    object("runtime", candidate.runtime());
    // An abstract job cannot ask for bytes.
    if (candidate.precision != Precision::i8) object("precision", name_of(candidate.precision));
    if (const int slots = std::min(candidate.support.cores_per_lane, platform_.devices[candidate.device].slots);
        slots > 1)
      object("slots", slots);
    if (const int lanes = most_lanes(candidate); lanes > 0) object("lanes", lanes);
    const Cost cost = recorded_cost(run_, index);
    if (!cost.known()) return object("time", "unknown");
    object("setup", number(cost.setup))("time", number(cost.time));
    object("setup_energy", number(cost.setup_energy))("energy", number(cost.energy));
    if (!takes_a_setting(job, run_.options.overrides.vars) && job.work.kind() != Kind::abstract)
      object("work", to_hex(work_hash(job.work)));
    return object;
  }

  void add_faults(Json& faults, int index) const {
    const Candidate& candidate = batch_.routing.candidates[index];
    const Share share = share_of(run_.record, index);
    const auto add = [&](Effect effect, std::int64_t after, std::int64_t count) {
      Object fault;
      fault("job", text(batch_.jobs[candidate.job].id()))("runtime", candidate.runtime());
      fault("effect", name_of(effect))("after_items", std::max<std::int64_t>(after, 0));
      if (count > 0) fault("count", count);
      faults.push_back(fault);
    };
    const exec::Tally& tally = share.tally;
    // Where nothing stopped the run, the replay may give this route fewer items, and has to meet the faults even so.
    const std::int64_t first = run_.record.stop_cause ? share.items - tally.failed - tally.wrong : 0;
    if (tally.wrong > 0) add(Effect::corrupt, first, tally.wrong);
    if (tally.failed > 0) add(Effect::error, first + tally.wrong, tally.failed);
    // A fault strikes every precision, so the one that got furthest speaks for them all.
    const auto got_further = [&](int other) {
      return batch_.routing.candidates[other].backend == candidate.backend &&
             std::pair(share_of(run_.record, other).items, -other) > std::pair(share.items, -index);
    };
    if (flag(run_.record.dropped, index) &&
        std::ranges::none_of(batch_.routing.jobs[candidate.job].candidates, got_further))
      add(Effect::lost, share.items, 0);
  }

  Json transfers() const {
    Json all = Json::array();
    for (const Job& job : batch_.jobs) {
      const std::vector<int> needs = job.needs();
      for (const int from : std::set(needs.begin(), needs.end())) {
        if (const double time = platform_.transfer(batch_.jobs[from], job); time > 0)
          all.push_back(Object()("from", text(batch_.jobs[from].id()))("to", text(job.id()))("time", number(time)));
      }
    }
    return all;
  }

  const RecordedRun& run_;
  const Batch& batch_;
  const Platform& platform_;
  exec::Layout layout_;
};

}  // namespace

Cost recorded_cost(const RecordedRun& run, int index) {
  const Candidate& candidate = run.batch.routing.candidates[index];
  const Platform& platform = *run.batch.platform;
  Cost cost = platform.cost(candidate, run.batch.jobs[candidate.job],
                            run.record.samples.empty() ? Samples() : run.record.samples[index]);
  if (cost.evidence == Evidence::estimate && !platform.simulated) cost = {};
  const Share share = share_of(run.record, index);
  const std::int64_t worked_on = share.items - share.tally.upstream;
  if (platform.simulated) return cost;
  if (worked_on == 0) return platform.power[candidate.device].learning ? Cost() : cost;
  // An estimate leaves out the slowest chunks, but the run waited for them.
  const double time = share.busy / static_cast<double>(worked_on);
  cost.energy = time * platform.lane_power(candidate);
  // Until a meter has shown a lane's watts, there is only the route's share of its total.
  if (cost.energy == 0) cost.energy = metered_energy(run, index) / static_cast<double>(worked_on);
  cost.time = time;
  cost.evidence = Evidence::this_run;
  return cost;
}

Json recorded_machine(const RecordedRun& run) { return MachineRecorder(run).machine(); }

}  // namespace triroute
