// What no plan can beat.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "plan/goal.hpp"
#include "plan/haste.hpp"
#include "plan/relaxation.hpp"

namespace triroute::plan {

class Bounds {
 public:
  /// Each relaxation that it solves is allowed `steps`.
  Bounds(const Problem& problem, const Goal& goal, std::int64_t steps);

  /// Of all plans, or of those that keep the goal's own limit on the other figure.
  double least_time(std::optional<double> budget = {}) const;
  double least_energy(std::optional<double> deadline = {}) const;

  bool rules_out_a_fit() const;
  /// How far, in proportion, a plan with this score can be from the best.
  double gap(const Score& score) const;

  /// The relaxation that lies nearest to the plan that is wanted.
  const Relaxed& guide() const { return guide_; }

 private:
  void count_haste(const Haste& haste);
  double least_ratio() const;

  Goal goal_;
  std::vector<Cut> cuts_;
  double time_within_budget_ = 0;
  double energy_within_deadline_ = 0;
  Relaxed guide_;
};

}  // namespace triroute::plan
