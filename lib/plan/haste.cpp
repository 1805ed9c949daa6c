#include "plan/haste.hpp"

#include <cmath>

#include "plan/model.hpp"
#include "plan/planner.hpp"

namespace triroute::plan {

Haste::Haste(const Problem& problem, const Paths& paths) : problem_(problem), first_offer_(option_offsets(problem)) {
  const std::vector<char> powered = surely_powered(problem);
  std::vector<int> users(powered.size());
  for (const Job& job : problem.jobs) {
    for (const Option& option : job.options) ++users[option.device];
  }
  idle_power_ = idle_power_of(problem, powered);
  offers_.reserve(paths.begins.size());
  for (std::size_t index = 0; index < problem.jobs.size(); ++index) {
    const Job& job = problem.jobs[index];
    for (const Option& option : job.options) {
      const double power = powered[option.device] ? 0 : problem.devices[option.device].idle_power;
      const double lead = paths.begins[offers_.size()] + paths.jobs[index].after + problem.join;
      offers_.push_back({&option, lead, lanes_of(problem, job, option), power / users[option.device]});
    }
    std::sort(offers_.begin() + first_offer_[index], offers_.end(),
              [](const Offer& a, const Offer& b) { return a.option->energy < b.option->energy; });
  }
}

double Haste::least_energy(double least_time, double most_time) const {
  double energy = problem_.fixed_energy + idle_power_ * least_time;
  for (std::size_t job = 0; job < problem_.jobs.size(); ++job) {
    const std::span offers(offers_.data() + first_offer_[job], offers_.data() + first_offer_[job + 1]);
    energy += fill(offers, problem_.jobs[job].items, least_time, most_time * (1 + 2 * kRounding));
  }
  return energy;
}

double Haste::least_time(double budget, double known) const {
  constexpr int kMostTries = 30;
  const auto may_fit = [&](double time) { return keeps(least_energy(known, time), budget * (1 + kRounding)); };
  if (may_fit(known) || !may_fit(kNever)) return known;
  double enough = kNever;
  for (int tries = 0; tries < kMostTries; ++tries) {
    const double time = std::min(2 * known, (known + enough) / 2);
    (may_fit(time) ? enough : known) = time;
  }
  return known;
}

/// Each option is either left out or, being the cheapest that remains, given all that it can take.
double Haste::fill(std::span<const Offer> offers, double items, double least_time, double most_time) {
  constexpr std::size_t kMostChoices = 5;
  if (items <= 0) return 0;
  if (offers.empty()) return kNever;
  const auto& [option, lead, lanes, idle_power] = offers.front();
  const double room = option->time > 0 ? lanes * std::floor((most_time - lead) / option->time) : items;
  const double taken = most_time < lead ? 0 : std::min(items, room);
  const auto rest = [&](double left) { return fill(offers.subspan(1), left, least_time, most_time); };
  if (taken == 0) return rest(items);
  const double running = taken * option->energy + rest(items - taken);
  // With many options still to come, the choices are too many to try, and this one is let off its set-up.
  if (offers.size() > kMostChoices && taken < items) return running;
  return std::min(running + option->setup_energy + idle_power * least_time, rest(items));
}

}  // namespace triroute::plan
