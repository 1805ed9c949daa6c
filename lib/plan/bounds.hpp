// What no plan can beat.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "plan/goal.hpp"
#include "plan/relaxation.hpp"

namespace triroute::plan {

class Bounds {
 public:
  /// Each relaxation that it solves is allowed `steps`.
  Bounds(const Problem& problem, const Goal& goal, std::int64_t steps);

  double least_time(std::optional<double> budget = {}) const;
  double least_energy(std::optional<double> deadline = {}) const;

  bool rules_out_a_fit() const;
  /// How far, in proportion, a plan with this score can be from the best.
  double gap(const Score& score) const;

  /// The relaxation that lies nearest to the plan that is wanted.
  const Relaxed& guide() const { return guide_; }

 private:
  double least_ratio() const;

  Goal goal_;
  std::vector<Cut> cuts_;
  Relaxed guide_;
};

}  // namespace triroute::plan
