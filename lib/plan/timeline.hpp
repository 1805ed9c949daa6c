// The one judge of when routes run and what they cost. Every figure in a plan comes from here.
#pragma once

#include <span>
#include <vector>

#include "plan/planner.hpp"
#include "plan/replay.hpp"
#include "plan/stream.hpp"

namespace triroute::plan {

class Timeline {
 public:
  /// A search has time only for the closed form. `replayed` follows the chunks too, where they are few enough.
  enum class Streams { closed_form, replayed };

  explicit Timeline(const Problem& problem, Streams streams = Streams::closed_form);

  void clear();

  /// Times all the routes of one job, after those of the jobs that it needs. An option's routes are adjacent,
  /// and no two share a slot.
  void add_job(std::span<const Route> routes);
  /// Does that for each job of a plan.
  void add_jobs(std::span<const Route> routes);

  /// When the job's whole-job edges are met on a device.
  double ready(int job, int device) const;
  /// When its streams bring their first items there.
  double first_fed(int job, int device) const;
  /// When the slots of a lane, and any device that it holds, are free.
  double lane_free(const Option& option, int slot) const;
  std::span<const double> slots_free(int device) const;

  const std::vector<Route>& routes() const { return routes_; }
  Point point() const;
  /// By device: whether it has been given work.
  const std::vector<char>& powered() const { return powered_; }
  int options_used() const { return options_used_; }

 private:
  struct JobTimes {
    double finish = 0;
    int device = -1;               ///< of the route that finishes last
    double finish_elsewhere = -1;  ///< the latest on any other device; negative where there is none
    Supply supply;
  };

  double stream_transfer(const Edge& edge, int device) const;
  double flow(const Route& route, int routes, double begin);
  void occupy(const Route& route, const Option& option);

  const Problem* problem_;
  Streams streams_;
  std::vector<int> first_slot_;
  std::vector<char> streaming_;  ///< by job: whether it is at either end of a stream
  std::vector<double> free_;
  std::vector<char> powered_;
  std::vector<JobTimes> jobs_;
  Replay replay_;
  std::vector<double> begins_;  ///< by route of the job in hand: when it can begin on its items
  std::vector<Route> routes_;
  double end_ = 0;
  double energy_ = 0;
  int options_used_ = 0;
};

/// The leading routes of `routes` that belong to one job.
std::span<const Route> first_job_of(std::span<const Route> routes);

}  // namespace triroute::plan
