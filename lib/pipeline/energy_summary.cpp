#include "pipeline/energy_summary.hpp"

#include "core/text.hpp"

namespace triroute {
namespace {

/// Why the devices that stand in a target's way were not simply measured.
std::string notes_of(const Batch& batch, const EnergyAccount& account) {
  std::vector<std::string> notes;
  for (const DeviceEnergy& entry : account.devices) {
    if (entry.basis == EnergyBasis::measured || (entry.value && !batch.manifest.targets.measured_energy)) continue;
    const std::string& note = entry.note.empty() ? batch.platform->power[entry.device].problem : entry.note;
    if (!note.empty()) notes.push_back(fmt::format("{}: {}", batch.platform->devices[entry.device].id, note));
  }
  return join(notes, "; ");
}

std::string obstacle_to(EnergyBasis basis, const Targets& targets, const std::string& notes) {
  const std::string cause = notes.empty() ? "" : " (" + notes + ")";
  if (basis == EnergyBasis::unavailable)
    return "it is not known" + cause + (targets.measured_energy ? "" : R"(; "power" would have it modelled)");
  if (targets.measured_energy && basis != EnergyBasis::measured && basis != EnergyBasis::apportioned)
    return fmt::format(R"(it is {}, and "energy_basis" is "measured"{})", name_of(basis), cause);
  return {};
}

JobEnergy job_energy(const Batch& batch, int job, const Reckoning& reckoning, std::span<const std::int64_t> completed,
                     const std::string& notes) {
  // A short trial of another route does not spoil the figure.
  constexpr double kMostUnresolved = 0.1;
  std::optional<EnergyBasis> basis;
  double energy = 0;
  double items = 0;
  double unresolved_energy = 0;
  double unresolved_items = 0;
  for (const int candidate : batch.routing.jobs[job].candidates) {
    if (completed[candidate] == 0) continue;
    const RouteEnergy& route = reckoning.routes[candidate];
    basis = combined(basis.value_or(route.basis), route.basis);
    energy += route.working;
    items += static_cast<double>(completed[candidate]);
    unresolved_energy += route.resolved ? 0 : route.working;
    unresolved_items += route.resolved ? 0 : static_cast<double>(completed[candidate]);
  }
  if (!basis) return {.obstacle = "no item was completed"};
  JobEnergy result{.basis = *basis, .obstacle = obstacle_to(*basis, batch.manifest.targets, notes)};
  if (*basis == EnergyBasis::unavailable) return result;
  if (unresolved_energy > kMostUnresolved * energy || unresolved_items > kMostUnresolved * items) {
    return {.obstacle = R"(the job ran too briefly for the meter; give it more items, or "energy_basis": "modelled")"};
  }
  result.per_item = energy / items;
  return result;
}

}  // namespace

EnergyAccount judged_energy(const Batch& batch, const Reckoning& reckoning, std::span<const std::int64_t> completed) {
  EnergyAccount account = reckoning.account;
  const std::string notes = notes_of(batch, account);
  account.obstacle = obstacle_to(account.basis, batch.manifest.targets, notes);
  account.jobs.reserve(batch.jobs.size());
  for (int job = 0; job < std::ssize(batch.jobs); ++job)
    account.jobs.push_back(job_energy(batch, job, reckoning, completed, notes));
  return account;
}

EnergyAccount energy_so_far(const Batch& batch, const Steering& steering, const exec::RunRecord& record, double now) {
  EnergyAccount account =
      batch.platform->energy(batch.routing, record, steering.outlook().costs, now, /*ended=*/false).account;
  account.obstacle = obstacle_to(account.basis, batch.manifest.targets, notes_of(batch, account));
  return account;
}

}  // namespace triroute
