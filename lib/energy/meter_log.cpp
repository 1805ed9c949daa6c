#include "energy/meter_log.hpp"

#include <algorithm>
#include <cmath>

#include "core/quantity.hpp"
#include "core/text.hpp"

namespace triroute {
namespace {

constexpr std::size_t kMostPoints = 16'384;
/// More than any one meter covers.
constexpr double kMostWatts = 10'000;
/// Updates that may fail to come, and seconds that a busy machine may hold up the reader.
constexpr double kMissedUpdates = 3;
constexpr double kSlack = 0.25;
constexpr double kShortestStall = 0.02;

std::string seconds_text(double seconds) { return format_quantity(seconds, "s"); }

}  // namespace

MeterLog::MeterLog(const Meter& meter) : facts_(meter.facts), gauge_(meter.gauge), rests_(meter.rests) {
  for (const MeterChannel& channel : meter.channels)
    tracks_.push_back({channel.name, channel.unit, channel.range, channel.optional});
}

void MeterLog::add(double time, std::span<const std::uint64_t> counts) {
  const double seconds = time - read_at_;
  if (gauge_ && !points_.empty() && seconds > patience())
    incomplete_ = fmt::format("it could not be read for {}", seconds_text(seconds));
  for (std::size_t i = 0; i < tracks_.size(); ++i) {
    Track& track = tracks_[i];
    if (points_.empty()) {
      track.moved_at = time;
    } else if (counts[i] == (gauge_ ? 0 : track.count)) {
      ++track.still_readings;
    } else {
      const double mean_watts = (static_cast<double>(track.count) + static_cast<double>(counts[i])) / 2 * track.unit;
      advance(track, time, gauge_ ? mean_watts * seconds : counter_step(track, counts[i], seconds));
    }
    track.count = counts[i];
  }
  read_at_ = time;
  last_failure_.clear();
  if (tracks_.front().moved_at != time) return;

  if (points_.size() > 2 && points_.back().time - points_[points_.size() - 2].time < spacing_) points_.pop_back();
  points_.push_back({time, joules()});
  if (points_.size() <= kMostPoints) return;
  for (std::size_t i = 1; i <= kMostPoints / 2; ++i) points_[i] = points_[2 * i];
  points_.resize(kMostPoints / 2 + 1);
  spacing_ = (time - points_.front().time) / static_cast<double>(points_.size());
}

double MeterLog::counter_step(const Track& track, std::uint64_t count, double seconds) {
  const double range = static_cast<double>(track.range) * track.unit;
  const double watched = read_at_ - points_.front().time;
  if (range > 0 && seconds > 1 && watched > 0 && 2 * track.joules / watched * seconds > range) {
    incomplete_ = fmt::format("{} was not read for {}, and may have wrapped unseen", track.name, seconds_text(seconds));
  }
  if (count > track.count) return static_cast<double>(count - track.count) * track.unit;
  if (track.range < track.count) {
    incomplete_ = fmt::format("{} went back, and has no range to wrap at", track.name);
    return 0;
  }
  const double wrapped = static_cast<double>(track.range - track.count + count) * track.unit;
  if (wrapped <= kMostWatts * std::max(seconds, 1.0)) return wrapped;
  incomplete_ = fmt::format("{} was reset", track.name);
  return 0;
}

void MeterLog::advance(Track& track, double time, double joules) {
  constexpr double kFading = 0.8;
  Stall stall{time - track.moved_at, joules};
  if (track.moves > 0) stall.watts_before = track.recent.joules / track.recent.time;
  const bool stood_still = read_at_ - track.moved_at > kMissedUpdates * facts_.period + kShortestStall;
  const double watts = (track.joules + joules) / (time - points_.front().time);
  const auto shortfall = [&](const Stall& each) {
    return each.seconds * each.watts_before.value_or(watts) - each.joules;
  };
  if (stood_still && (track.worst.seconds == 0 || shortfall(stall) > shortfall(track.worst))) track.worst = stall;
  track.recent = {kFading * track.recent.time + stall.seconds, kFading * track.recent.joules + joules};
  track.joules += joules;
  track.moved_at = time;
  ++track.moves;
}

double MeterLog::mean_gap(const Track& track) const {
  if (track.moves == 0 || rests_) return facts_.period;
  return std::max(facts_.period, (track.moved_at - points_.front().time) / static_cast<double>(track.moves));
}

/// A counter that is only late catches up with its next step. One that froze for a while does not.
bool MeterLog::lost_in_stall(const Track& track) const {
  constexpr double kNoticeableShare = 0.05;
  const Stall& stall = track.worst;
  if (rests_ || stall.seconds == 0 || track.moves < 2) return false;
  const double other_seconds = track.moved_at - points_.front().time - stall.seconds;
  const double usual_watts = (track.joules - stall.joules) / other_seconds;
  const double expected = std::min(usual_watts, stall.watts_before.value_or(usual_watts)) * stall.seconds;
  return stall.seconds > kMissedUpdates * other_seconds / static_cast<double>(track.moves - 1) &&
         stall.joules < expected / 2 && expected - stall.joules > kNoticeableShare * joules();
}

double MeterLog::joules() const {
  double sum = 0;
  for (const Track& track : tracks_) sum += track.joules;
  return sum;
}

MeterFacts MeterLog::facts() const {
  MeterFacts facts = facts_;
  std::vector<std::string> names;
  for (const Track& track : tracks_) {
    if (!track.counts()) continue;
    names.push_back(track.name);
    // Where most readings find it moved, the gap between them is the reader's and not the meter's.
    if (track.still_readings >= track.moves) facts.period = std::max(facts.period, mean_gap(track));
  }
  if (facts.scope.empty()) facts.scope = join(names, " + ");
  return facts;
}

std::int64_t MeterLog::updates() const {
  std::int64_t fewest = tracks_.empty() ? 0 : INT64_MAX;
  for (const Track& track : tracks_) fewest = track.counts() ? std::min(fewest, track.moves) : fewest;
  return fewest;
}

double MeterLog::last_update() const {
  double earliest = read_at_;
  for (const Track& track : tracks_) earliest = track.counts() ? std::min(earliest, track.moved_at) : earliest;
  return earliest;
}

double MeterLog::patience() const {
  double gap = facts_.period;
  for (const Track& track : tracks_) gap = std::max(gap, mean_gap(track));
  return kMissedUpdates * gap + kSlack;
}

double MeterLog::safe_interval() const {
  double seconds = HUGE_VAL;
  for (const Track& track : tracks_) {
    if (track.range > 0) seconds = std::min(seconds, static_cast<double>(track.range) * track.unit / kMostWatts);
  }
  return seconds;
}

std::string MeterLog::fault(double time) const {
  if (!incomplete_.empty()) return incomplete_;
  if (points_.empty()) return last_failure_.empty() ? "it gave no reading in time" : last_failure_;
  if (time - read_at_ > patience()) {
    return fmt::format("it could not be read after {}{}{}", seconds_text(read_at_), last_failure_.empty() ? "" : ": ",
                       last_failure_);
  }
  for (const Track& track : tracks_) {
    if (track.counts() && time - track.moved_at > patience()) {
      return track.moves == 0 ? fmt::format("{} did not advance in {}", track.name, seconds_text(time - track.moved_at))
                              : fmt::format("{} did not advance after {}", track.name, seconds_text(track.moved_at));
    }
    if (lost_in_stall(track))
      return fmt::format("{} stood still for {}", track.name, seconds_text(track.worst.seconds));
  }
  return {};
}

}  // namespace triroute
