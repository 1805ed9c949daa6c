// A linear programme with few rows, whose columns arrive one by one.
#pragma once

#include <span>
#include <vector>

#include "plan/steps.hpp"

namespace triroute::plan {

/// Minimises one variable, of any sign, subject to `columns * variables = limits` with all other variables not
/// negative. Each row comes with a slack variable, save the last. The revised simplex method, on a dense inverse.
class Simplex {
 public:
  explicit Simplex(std::vector<double> limits);

  /// Returns its number.
  int add_column(std::span<const double> column);

  /// These three, in this order, make the first feasible basis.
  void enter_last_row(int column);
  void enter_to_cover(int column, int rows);  ///< as far as it takes to keep the first `rows`
  void enter_objective(int column);

  /// False where rounding or the allowance stopped it short.
  bool optimise(Steps& steps);

  /// What one more unit of a row's limit would take off the objective.
  double price(int row) const { return -inverse_[objective_row_ * rows_ + row]; }
  double objective() const { return values_[objective_row_]; }
  double value(int column) const;

 private:
  double cost_of(int column) const;
  void express(int column);
  int most_violated(int rows) const;
  int leaving_row() const;
  void pivot(int row, int column);

  int rows_;
  int objective_row_ = 0;
  std::vector<double> columns_;
  std::vector<double> inverse_;
  std::vector<double> values_;
  std::vector<int> basis_;
  std::vector<double> entering_;  ///< a column in terms of the basis
};

}  // namespace triroute::plan
