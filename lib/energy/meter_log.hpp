// What a meter's readings add up to, and whether they can be believed. No clock or file is touched here.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "energy/meter.hpp"

namespace triroute {

/// A meter has to move this often within a stretch of time to tell its energy.
inline constexpr int kUpdatesToResolve = 5;

struct EnergyPoint {
  double time = 0;
  double joules = 0;  ///< since the first point
};

class MeterLog {
 public:
  MeterLog() = default;
  explicit MeterLog(const Meter& meter);

  /// One count for each channel.
  void add(double time, std::span<const std::uint64_t> counts);
  /// A reading failed. That does no harm where a later one makes up for it.
  void miss(std::string cause) { last_failure_ = std::move(cause); }

  /// The first reading, and those at which the meter had moved. Their number is bounded.
  const std::vector<EnergyPoint>& points() const { return points_; }
  double joules() const;
  /// With the period that was seen where that is longer than the stated one, and only the channels that count.
  MeterFacts facts() const;
  double stated_period() const { return facts_.period; }
  bool rests() const { return rests_; }
  const std::string& last_failure() const { return last_failure_; }

  /// These two are of the slowest channel.
  std::int64_t updates() const;
  double last_update() const;

  /// How long it may stand still before it is taken for dead.
  double patience() const;
  /// The longest time between readings that can hide no wrap, at any power that is likely.
  double safe_interval() const;

  /// Why `joules` may be less than what was drawn up to `time`; empty where it is whole.
  std::string fault(double time) const;

 private:
  /// A time for which a channel was seen to stand still, and the step that ended it.
  struct Stall {
    double seconds = 0;
    double joules = 0;
    std::optional<double> watts_before;
  };

  struct Track {
    std::string name;
    double unit = 0;
    std::uint64_t range = 0;
    bool optional = false;
    std::uint64_t count = 0;
    double joules = 0;
    std::int64_t moves = 0;
    std::int64_t still_readings = 0;
    double moved_at = 0;
    EnergyPoint recent;  ///< the length and energy of the last few steps, the older weighing less
    Stall worst;         ///< the one that its step makes up for least

    bool counts() const { return !optional || moves > 0; }
  };

  double counter_step(const Track& track, std::uint64_t count, double seconds);
  void advance(Track& track, double time, double joules);
  double mean_gap(const Track& track) const;
  bool lost_in_stall(const Track& track) const;

  MeterFacts facts_;
  bool gauge_ = false;
  bool rests_ = false;
  std::vector<Track> tracks_;
  std::vector<EnergyPoint> points_;
  double spacing_ = 0;  ///< that points keep, once there have been too many
  double read_at_ = 0;
  std::string last_failure_;
  std::string incomplete_;
};

}  // namespace triroute
