// The ways worth trying. In a good plan nearly every task takes a way that the relaxation prices at, or near, its
// least.
#pragma once

#include <span>
#include <vector>

#include "plan/tasks.hpp"

namespace triroute::plan {

class Shortlist {
 public:
  struct Entry {
    int task;
    int way;
    int device;
    double time;
    double energy;
  };

  /// Leaves out ways longer than `longest`, unless a task has no other.
  Shortlist(const Tasks& tasks, int devices, double longest);

  std::span<const Entry> all() const { return entries_; }
  std::span<const Entry> of(int task) const { return {&entries_[first_[task]], entries_.data() + first_[task + 1]}; }

  /// The sum of every task's least price.
  double least_price() const { return least_price_; }
  /// By how much the closest choices miss their task's least price.
  double close_call() const { return close_call_; }

 private:
  std::vector<Entry> entries_;
  std::vector<int> first_{0};
  double least_price_ = 0;
  double close_call_ = 0;
};

}  // namespace triroute::plan
