// The machine that a run is on. This is the only place where a real one and a simulated one differ.
#pragma once

#include <memory>
#include <span>

#include "backends/worker/discovery.hpp"
#include "device/candidates.hpp"
#include "energy/power_model.hpp"
#include "exec/loop.hpp"
#include "pipeline/options.hpp"

namespace triroute {

class Metering;

class Platform {
 public:
  virtual ~Platform() = default;

  bool simulated = false;
  Units units;
  int cores = 1;
  std::size_t memory = 0;
  std::vector<Backend*> backends;
  std::vector<Backend*> references;
  std::vector<Device> devices;
  std::vector<DevicePower> power;
  std::vector<Notice> notices;
  Metering* metering = nullptr;  ///< a real machine's, which keeps `power` up to date

  /// The best that is known, with `seen` where this run has timed the route.
  virtual Cost cost(const Candidate& candidate, const Job& job, const Samples& seen) const = 0;
  /// What a busy lane draws, for a back end that does not report its own energy.
  virtual double lane_power(const Candidate& candidate) const = 0;
  /// The delay between two jobs that run on different devices.
  virtual double transfer(const Job& from, const Job& to) const = 0;
  /// The time from the last route's end to published results.
  virtual double join(std::span<const Job> jobs) const = 0;

  enum class Measure { never, if_unknown, always };
  virtual std::optional<Roofline> roofline(Backend& backend, Measure measure) = 0;

  /// The time since the run began.
  virtual double now() const = 0;
  virtual exec::RunRecord execute(exec::Run run) = 0;
  /// The run's whole time, once its results are published.
  virtual double end_time(const exec::RunRecord& record) const = 0;
  /// The energy of a run that took `time`, or that has not `ended` and has taken so long.
  virtual Reckoning energy(const Routing& routing, const exec::RunRecord& record, std::span<const Cost> costs,
                           double time, bool ended) = 0;

  /// Keeps what a run has timed for later ones.
  virtual void learn(std::span<const Job> jobs, const Routing& routing, const exec::RunRecord& record,
                     std::optional<double> join_time) = 0;
  virtual void save() const = 0;

 protected:
  /// Applies the budgets and opens the host's back ends. Throws Invalid.
  explicit Platform(const Options& options);
  /// Adds to `backends` and `devices`.
  void offer(const std::vector<std::unique_ptr<Backend>>& owned);

  Device cpu_;
  std::vector<std::unique_ptr<Backend>> host_;
  std::vector<std::unique_ptr<Backend>> others_;
};

/// `manifest` is nothing for a bare `probe`. Drivers are asked only where some job could use them, or `refresh` is set.
std::unique_ptr<Platform> open_platform(const Options& options, const Manifest* manifest, bool refresh);

}  // namespace triroute
