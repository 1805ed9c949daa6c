#pragma once

#include "pipeline/cost_table.hpp"

namespace triroute {

/// The plan, and what it rests on.
struct Outlook {
  std::vector<Cost> costs;  ///< by candidate
  std::vector<bool> dropped;
  CostTable table;
  plan::Plan plan;
  bool costs_known = true;  ///< of every route in the plan
  double planning_time = 0;
};

/// Plans from what is known, asks for trials of what is not, and plans again as they come in.
class Steering {
 public:
  enum class Purpose {
    run,
    forced_run,  ///< never refused on a prediction
    measure,     ///< only trials run, and never a command
  };

  Steering(const Batch& batch, plan::Effort effort, Purpose purpose);

  const exec::Layout& layout() const { return partial_layout_ ? *partial_layout_ : full_layout_; }
  const Outlook& outlook() const { return outlook_; }
  double start() const { return start_; }
  bool refused() const { return refused_; }

  /// Nothing where the run is refused, or there is nothing left to measure.
  std::optional<exec::Schedule> decide(const exec::RunRecord& seen);

  /// These items, by job, are done already. The run is then never refused on a prediction.
  void keep(std::vector<std::vector<Range>> items);

  /// From now on only these jobs run, from their start, and on no route that has been dropped.
  void start_again(std::vector<bool> jobs, const exec::RunRecord& seen);

 private:
  void replan(const exec::RunRecord& seen);
  double share_left(int job) const;
  bool misses_on_fresh_costs(double allowance) const;
  std::vector<exec::Schedule::Trial> wanted_trials(const exec::RunRecord& seen, double seconds);
  bool yields_to_narrower(int candidate, const std::vector<bool>& dropped) const;
  bool worth_trying(int candidate, int first) const;
  exec::Schedule schedule(std::vector<exec::Schedule::Trial> trials) const;

  const Batch& batch_;
  plan::Effort effort_;
  Purpose purpose_;
  double start_;
  exec::Layout full_layout_;
  std::optional<exec::Layout> partial_layout_;  ///< where not every job is to run
  std::vector<bool> runs_;                      ///< by job
  std::vector<bool> measurable_now_;            ///< by job: it waits for no command, nor for the whole of any job
  std::vector<double> tried_;                   ///< by candidate: the longest trial asked for
  Outlook outlook_;
  int revisions_ = 0;
  bool refused_ = false;
};

}  // namespace triroute
