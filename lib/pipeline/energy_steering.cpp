#include "pipeline/energy_steering.hpp"

#include <algorithm>
#include <cmath>

#include "energy/metering.hpp"

namespace triroute {
namespace {

Metering* metering_at_stake(const Batch& batch) {
  Metering* metering = batch.platform->metering;
  return metering != nullptr && metering->at_stake() ? metering : nullptr;
}

double predicted_time(const Outlook& outlook) { return outlook.costs_known ? outlook.plan.time.value : HUGE_VAL; }

}  // namespace

void read_meters(const Batch& batch) {
  if (batch.platform->metering != nullptr) batch.platform->metering->observe(batch.routing);
}

bool plan_lacks_a_meter(const Batch& batch, const Outlook& outlook) {
  Metering* metering = metering_at_stake(batch);
  if (metering == nullptr) return false;
  std::vector<bool> asked(batch.platform->devices.size());
  for (const plan::Route& route : outlook.plan.routes) {
    const Candidate& candidate = batch.routing.candidates[outlook.table.candidate_of(route)];
    const int device = accelerator_of(candidate);
    if (asked[device] || metering->shuns(device)) continue;
    asked[device] = true;
    if (metering->admits(candidate, predicted_time(outlook))) continue;
    metering->shun(candidate);
    return true;
  }
  return false;
}

double energy_trial(const Batch& batch, const Outlook& outlook, int candidate, bool in_doubt) {
  constexpr double kSecondTry = 4;
  constexpr double kShortestSecondTry = 0.25;
  const Metering* metering = metering_at_stake(batch);
  const double seconds =
      metering != nullptr ? metering->trial_needed(batch.routing.candidates[candidate], in_doubt) : 0;
  const bool was_tried = outlook.costs[candidate].evidence == Evidence::this_run;
  return seconds > 0 && was_tried ? std::max(kSecondTry * seconds, kShortestSecondTry) : seconds;
}

bool energy_allows_trial(const Batch& batch, const Outlook& outlook, int candidate) {
  Metering* metering = metering_at_stake(batch);
  // The device may well halve the run.
  return metering == nullptr || metering->admits(batch.routing.candidates[candidate], predicted_time(outlook) / 2);
}

bool may_refuse_on_energy(const Batch& batch, std::span<const Cost> costs) {
  const Metering* metering = metering_at_stake(batch);
  for (std::size_t candidate = 0; metering != nullptr && candidate < costs.size(); ++candidate) {
    if (costs[candidate].evidence == Evidence::this_run && costs[candidate].energy_evidence != Evidence::this_run &&
        metering->is_metered(batch.routing.candidates[candidate]))
      return false;
  }
  return true;
}

std::vector<Cost> costs_for_moves(const Batch& batch, const Outlook& outlook) {
  std::vector<Cost> costs = outlook.costs;
  for (int job = 0; job < std::ssize(batch.jobs); ++job) {
    for (const int candidate : batch.routing.jobs[job].candidates) {
      if (looks_free(batch, candidate, costs[candidate]) &&
          std::ranges::count(outlook.table.candidates[job], candidate) == 0)
        costs[candidate].evidence = Evidence::none;
    }
  }
  return costs;
}

}  // namespace triroute
