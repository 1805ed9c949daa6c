// A plan as the list search sees it, and the changes that can be made to one.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "plan/spread.hpp"

namespace triroute::plan {

/// The jobs are spread one by one, in `order`, each within its options' allowances. Since a spread levels whatever it
/// finds, a change to one job is made good by those after it.
class Recipe {
 public:
  /// Every option is open, and jobs that head the longest chains come first.
  explicit Recipe(const Problem& problem);

  const std::vector<int>& order() const { return order_; }
  std::span<const Allowance> allowances(int job) const {
    return {allowances_.data() + (*first_option_)[job], count(job)};
  }

  /// Notes what a plan made from this recipe gave to each option.
  void note_shares(std::span<const Route> routes);
  std::int64_t share(int job, int option) const { return shares_[(*first_option_)[job] + option]; }

  /// Opens the job's options for which `wanted(option)` holds and closes the rest, unless that would close all.
  template <typename Wanted>
  void open_only(int job, Wanted wanted) {
    const int options = static_cast<int>(count(job));
    bool any = false;
    for (int option = 0; option < options; ++option) any = any || wanted(option);
    for (int option = 0; any && option < options; ++option)
      at(job, option).chunks = wanted(option) ? Allowance::kAll : 0;
  }

  /// Changes one option's allowance. The job's other options in use, or failing that all of them, take the rest.
  void allow(int job, int option, std::int64_t chunks);
  /// Changes it and nothing else.
  void cap(int job, int option, std::int64_t chunks) { at(job, option).chunks = chunks; }
  void limit_lanes(int job, int lanes);
  bool is_narrowed() const;
  /// Takes off the device every job that can do without it.
  void avoid(int device);
  /// Puts on it every job that can run there.
  void gather(int device);
  /// Takes a plan's order and options.
  void imitate(std::span<const Route> routes);

  /// Moves a job toward a place in the order, taking along the jobs that its edges would otherwise cross.
  void move(int job, int place);

  friend bool operator==(const Recipe& a, const Recipe& b) {
    return a.order_ == b.order_ && a.allowances_ == b.allowances_;
  }

 private:
  std::size_t count(int job) const { return problem_->jobs[job].options.size(); }
  Allowance& at(int job, int option) { return allowances_[(*first_option_)[job] + option]; }

  const Problem* problem_;
  std::shared_ptr<const std::vector<int>> first_option_;
  std::vector<int> order_;
  std::vector<Allowance> allowances_;
  std::vector<std::int64_t> shares_;  ///< in chunks
};

}  // namespace triroute::plan
