// Problems to plan: seeded random ones, and a few with known answers.
#pragma once

#include <random>

#include "plan/planner.hpp"

namespace triroute::plan::testing {

/// Under the sanitizers a small share of the cases is tried: they look for faults in memory, and take far longer.
#ifdef TRIROUTE_FEW_CASES
inline constexpr bool kFewCases = true;
#else
inline constexpr bool kFewCases = false;
#endif

constexpr unsigned share_of(unsigned cases) { return kFewCases ? (cases + 19) / 20 : cases; }

/// What a random problem may contain.
struct Shape {
  int jobs = 5;
  int devices = 3;
  int most_slots = 1;
  int most_items = 1;
  int most_grain = 1;
  double edge_chance = 0.3;
  bool streams = false;
  bool lanes = false;  ///< widths, held devices, limits on lanes, and options that share a device
};

class Maker {
 public:
  explicit Maker(unsigned seed) : random_(seed) {}

  /// Has no targets. Costs are coarse, and some are zero, so that ties are common.
  Problem problem(const Shape& shape);
  /// Gives it an objective, and limits near `point` that may or may not be within reach.
  void set_targets(Problem& problem, Point point);

  int between(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }
  double cost(double most) { return most * between(0, 40) / 40; }
  bool chance(double likelihood) { return between(0, 999) < likelihood * 1000; }

 private:
  Option option(const Problem& problem, const Shape& shape, int device, std::int64_t items);

  std::mt19937 random_;
};

/// Commands, tiles and inferences on a CPU, a GPU and an NPU.
Problem reference_mix();

/// The example graph of Topcuoglu, Hariri and Wu (2002), for which HEFT takes 80 and the optimum is 73.
Problem heft_example();

}  // namespace triroute::plan::testing
