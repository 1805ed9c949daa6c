// What it costs to be done in time: an option can run only so many items between its set-up and the end of the run,
// and the rest must go somewhere dearer. Jobs are taken not to compete, which leaves set-ups exact.
#pragma once

#include <span>
#include <vector>

#include "plan/paths.hpp"

namespace triroute::plan {

class Haste {
 public:
  Haste(const Problem& problem, const Paths& paths);

  /// A bound on the energy of every plan whose time lies between these two. Infinite where there can be none.
  double least_energy(double least_time, double most_time) const;

  /// A bound on the time of every plan within the budget, given one that is already known.
  double least_time(double budget, double known) const;

 private:
  struct Offer {
    const Option* option;
    double lead;  ///< the part of the run in which it cannot be running items
    int lanes;
    double idle_power;  ///< its part of what an optional device draws
  };

  static double fill(std::span<const Offer> offers, double items, double least_time, double most_time);

  const Problem& problem_;
  double idle_power_ = 0;
  std::vector<int> first_offer_;
  std::vector<Offer> offers_;  ///< by job, and then with the least energy for an item first
};

}  // namespace triroute::plan
