// The problem without its order: work flows freely between options, and a device is only so much slot time.
//
// Put a price on each device's time and on energy. No plan pays less than every job taking its cheapest option, and
// none pays more than its own time and energy are worth. So any prices give a true bound, and column generation
// merely looks for the prices that give the best one.
#pragma once

#include <span>
#include <vector>

#include "plan/goal.hpp"
#include "plan/steps.hpp"

namespace triroute::plan {

struct Prices {
  std::vector<double> device;  ///< for a unit of time on all of its slots
  double energy = 0;
};

/// Every plan has `time * its time + energy * its energy >= least`. Neither weight is negative.
struct Cut {
  double time = 0;
  double energy = 0;
  double least = 0;
};

struct Relaxed {
  Cut cut;
  Prices prices;
  std::vector<double> shares;  ///< by option, numbered as in `option_offsets`: its part of its job's items
  std::vector<double> costs;   ///< by option: what its whole job would pay there, at these prices
};

class Relaxation {
 public:
  /// No plan takes less than `least_time`.
  Relaxation(const Problem& problem, double least_time);

  /// Where the goal's own objective is time or energy, only the limit on the other figure counts.
  Relaxed solve(const Goal& goal, Steps steps) const;

  /// By job: the price of its cheapest option.
  std::vector<double> least_costs(const Prices& prices) const;

 private:
  class Master;
  class Ascent;

  /// What a whole job takes on one option.
  struct Use {
    int device = 0;
    int held = 0;
    double device_time = 0;  ///< of all the device's slots
    double held_time = 0;
    double energy = 0;

    double cost(const Prices& prices) const {
      return prices.device[device] * device_time + prices.device[held] * held_time + prices.energy * energy;
    }
  };

  /// What all the jobs take, each on its cheapest option.
  struct Demand {
    std::vector<double> device_time;
    double energy = 0;
    double cost = 0;
  };

  int cheapest_option(int job, const Prices& prices) const;
  Demand demand_at(const Prices& prices) const;
  Cut cut_of(const Prices& prices, const Demand& demand) const;
  void add_shares(const Prices& prices, double weight, std::vector<double>& shares) const;

  const Problem& problem_;
  double least_time_;
  double idle_power_ = 0;  ///< of the devices that are on in every plan
  std::vector<int> first_option_;
  std::vector<Use> uses_;
};

}  // namespace triroute::plan
