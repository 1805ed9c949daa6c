#include "plan/simplex.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace triroute::plan {
namespace {

constexpr double kSmallestGain = 1e-10;
constexpr double kSmallestPivot = 1e-10;

}  // namespace

Simplex::Simplex(std::vector<double> limits)
    : rows_(static_cast<int>(limits.size())),
      inverse_(rows_ * rows_),
      values_(std::move(limits)),
      basis_(rows_),
      entering_(rows_) {
  for (int row = 0; row < rows_; ++row) inverse_[row * rows_ + row] = 1;
  std::iota(basis_.begin(), basis_.end(), 0);
  columns_.assign(inverse_.begin(), inverse_.end() - rows_);
}

int Simplex::add_column(std::span<const double> column) {
  columns_.insert(columns_.end(), column.begin(), column.end());
  return static_cast<int>(columns_.size() / rows_) - 1;
}

void Simplex::enter_last_row(int column) {
  express(column);
  pivot(rows_ - 1, column);
}

void Simplex::enter_to_cover(int column, int rows) {
  express(column);
  const int row = most_violated(rows);
  if (row >= 0 && values_[row] < 0) pivot(row, column);
}

void Simplex::enter_objective(int column) {
  express(column);
  objective_row_ = most_violated(rows_);
  pivot(objective_row_, column);
}

bool Simplex::optimise(Steps& steps) {
  const int columns = static_cast<int>(columns_.size() / rows_);
  // A warm start needs a few pivots. Many more mean that it is going in circles.
  for (int pivots = 0; pivots < 20 * rows_ && steps.remain(); ++pivots) {
    steps.spend((columns + 2 * rows_) * rows_ / 2);
    std::pair best(-kSmallestGain, -1);
    for (int column = 0; column < columns; ++column) {
      if (column != basis_[objective_row_]) best = std::min(best, {cost_of(column), column});
    }
    if (best.second < 0) return true;
    express(best.second);
    const int row = leaving_row();
    if (row < 0) return false;
    pivot(row, best.second);
  }
  return false;
}

double Simplex::value(int column) const {
  const auto found = std::find(basis_.begin(), basis_.end(), column);
  return found == basis_.end() ? 0 : values_[found - basis_.begin()];
}

double Simplex::cost_of(int column) const {
  const auto prices = inverse_.begin() + objective_row_ * rows_;
  return -std::inner_product(prices, prices + rows_, columns_.begin() + column * rows_, 0.0);
}

void Simplex::express(int column) {
  for (int row = 0; row < rows_; ++row) {
    const auto first = inverse_.begin() + row * rows_;
    entering_[row] = std::inner_product(first, first + rows_, columns_.begin() + column * rows_, 0.0);
  }
}

/// Of the rows that the entering column relieves, the one that needs most of it.
int Simplex::most_violated(int rows) const {
  int worst = -1;
  for (int row = 0; row < rows; ++row) {
    if (entering_[row] >= 0) continue;
    if (worst < 0 || values_[row] / entering_[row] > values_[worst] / entering_[worst]) worst = row;
  }
  return worst;
}

int Simplex::leaving_row() const {
  const auto room = [&](int row) { return std::pair(std::max(values_[row], 0.0) / entering_[row], -entering_[row]); };
  int leaving = -1;
  for (int row = 0; row < rows_; ++row) {
    if (row == objective_row_ || entering_[row] < kSmallestPivot) continue;
    if (leaving < 0 || room(row) < room(leaving)) leaving = row;
  }
  return leaving;
}

void Simplex::pivot(int row, int column) {
  const std::span own(inverse_.data() + row * rows_, rows_);
  for (double& entry : own) entry /= entering_[row];
  values_[row] /= entering_[row];
  for (int other = 0; other < rows_; ++other) {
    if (other == row) continue;
    const double factor = entering_[other];
    for (int index = 0; index < rows_; ++index) inverse_[other * rows_ + index] -= factor * own[index];
    values_[other] -= factor * values_[row];
  }
  basis_[row] = column;
}

}  // namespace triroute::plan
