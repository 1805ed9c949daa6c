// The run as a state machine: events in, tasks out. It has no thread, clock or file of its own.
#pragma once

#include <deque>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "exec/layout.hpp"
#include "exec/ledger.hpp"
#include "exec/task.hpp"

namespace triroute::exec {

class Executor {
 public:
  /// `layout` has to outlive it. No job has the same edge twice.
  Executor(const Layout& layout, Schedule schedule);

  /// Replaces the schedule. Items already handed out count against their candidates' new shares.
  void revise(Schedule schedule);
  void finished(const Task& task, const Outcome& outcome);
  /// Keeps the jobs that wait for all of this one from starting.
  void distrust(int job) { jobs_[job].has_wrong = true; }
  /// Hands nothing more out. The first cause is kept; a refusal has none.
  void stop(std::string cause);

  /// What can start now. Call it after each event, and at `next_timer`.
  std::vector<Task> advance(double now);
  std::optional<double> next_timer() const { return timer_; }

  /// Trials have ended or a route was dropped. Nothing waits for the answer, except commands that are held.
  bool wants_plan() const { return wants_plan_ && !stopped(); }
  int in_flight() const { return in_flight_; }
  bool stopped() const { return stop_cause_.has_value(); }
  const std::optional<std::string>& stop_cause() const { return stop_cause_; }
  const std::vector<Move>& moves() const { return moves_; }

 private:
  /// Items that a candidate is still to run: on one slot, or anywhere on a pooled device.
  struct Route {
    int candidate = 0;
    int slot = 0;
    std::int64_t left = 0;
    std::int64_t taken = 0;
    double planned_finish = 0;
    bool trial_only = false;  ///< it ends with its candidate's trial
    bool took_over = false;
  };

  struct CandidateState {
    enum class Stage { cold, preparing, ready, dropped };
    Stage stage = Stage::cold;
    std::vector<int> routes;
    std::vector<bool> lane_busy;
    int running = 0;
    std::int64_t taken = 0;
    std::int64_t completed = 0;
    std::int64_t largest_chunk = 0;
    std::int64_t chunks = 0;
    std::int64_t fruitless_chunks = 0;  ///< in which every item failed
    double busy = 0;
    double energy = 0;
    std::optional<double> pace;  ///< time for one item, lately
    double bytes_per_item = 0;
    std::optional<Schedule::Trial> trial;
  };

  struct JobState {
    std::vector<int> candidates;
    int depth = 0;  ///< streams above it
    int running = 0;
    double result_bytes_per_item = 0;
    bool joins = false;  ///< its results wait for their turn in one file
    bool has_failures = false;
    bool has_wrong = false;
    bool finishing = false;
    int unfinished_streams = 0;
  };

  /// Trials first, then consumers ahead of their producers, which keeps streams short, then the schedule's order.
  using Priority = std::tuple<bool, int, int>;

  struct DeviceState {
    std::vector<int> owner;               ///< by slot: a task, or -1
    std::vector<std::deque<int>> queues;  ///< by slot: routes, unless it is pooled
    std::set<Priority> awake;             ///< if it is pooled: routes that may be able to start
  };

  struct Flight {
    bool active = false;
    int route = -1;
    double start = 0;
    std::int64_t items = 0;
    std::optional<double> overdue;
  };

  enum class Attempt { started, busy, no_slots, short_batch, blocked };

  // executor.cpp: events.
  int add_route(const Route& route, bool first_in_line);
  void chunk_finished(const Task& task, const Outcome& outcome);
  void finish_if_done(int job);
  void job_finished(int job);
  void review_trials(int job);
  void wake(int job);
  Priority priority(int route) const;
  bool pooled(int candidate) const { return layout_.devices[layout_.candidates[candidate].device].pooled; }
  bool spent(int route) const;
  int lanes(int candidate) const;

  // dispatch.cpp: what starts where.
  void dispatch();
  void dispatch_pooled(int device);
  void dispatch_in_order();
  void dispatch_out_of_order();
  int head(int device, int slot);
  std::vector<std::pair<int, int>> fixed_slots(const Route& route) const;
  std::vector<std::pair<int, int>> free_slots(const Route& route) const;
  Attempt attempt(int route, bool accept_short_batch);
  void start(int route, Task task, const std::vector<std::pair<int, int>>& slots);
  int launch(Task task, int route);
  bool on_probation(int candidate) const;
  std::int64_t chunk_size(const Route& route) const;
  std::int64_t items_in_cache(int candidate) const;
  std::int64_t most_items(int candidate) const;
  bool sliced(int candidate) const;
  bool backed_up(int producer, int consumer) const;
  bool draining(int job, int depth) const;
  bool must_wait_until(double time);

  // adaptation.cpp: moving items between routes.
  void watch_overdue();
  void note_pace(int candidate, double pace);
  double pace_of(int candidate) const;
  bool rebalance();
  bool relieve(int route, double begins);
  std::optional<int> idle_slot(int candidate);
  double projected_energy(double end, int from, int to, std::int64_t moved) const;
  void move(int from, const Route& to, bool forced);
  void drop(const Task& task, const Outcome& outcome);

  const Layout& layout_;
  Schedule schedule_;
  Ledger ledger_;
  std::vector<Route> routes_;
  std::vector<CandidateState> candidates_;
  std::vector<JobState> jobs_;
  std::vector<DeviceState> devices_;
  std::vector<Flight> flights_;
  std::vector<Task> outbox_;
  std::vector<Move> moves_;

  double now_ = 0;
  std::optional<double> timer_;
  int in_flight_ = 0;
  int awaited_trials_ = 0;
  std::int64_t failed_ = 0;
  bool behind_ = false;  ///< something has run slower than predicted
  bool wants_plan_ = false;
  std::optional<std::string> stop_cause_;
};

}  // namespace triroute::exec
