// Costs measured by earlier runs. Losing them only costs time, so no failure here is an error.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <unordered_map>
#include <vector>

#include "cost/samples.hpp"
#include "device/candidates.hpp"

namespace triroute {

/// Stands for a runtime's device, its driver and the cores that it is given.
std::uint64_t hardware_key(const Description& description, int cores);

/// Stands for that, and the job's work, precision and manner of running.
std::uint64_t cost_key(const Candidate& candidate, const Job& job, int cores);

/// What a meter saw a route or a device draw, for each second that one lane or slot was busy.
struct Draw {
  double watts = 0;     ///< idle power included
  double presence = 0;  ///< the share of the device's idle power that is in `watts`

  double above(double idle) const { return std::max(0.0, watts - idle * presence); }
};

class Profile {
 public:
  /// An absent, damaged or foreign file is an empty profile. With no `path`, nothing is kept.
  explicit Profile(std::string path);

  Cost cost(std::uint64_t key) const;
  std::optional<Roofline> roofline(std::uint64_t key) const;
  std::optional<Draw> draw(std::uint64_t key) const;

  /// `whole`: the samples cover all of a job, so that a spike among them may be the work's own.
  void learn(std::uint64_t key, const Samples& samples, bool whole);
  void learn(std::uint64_t key, const Roofline& roofline);
  void learn(std::uint64_t key, const Draw& draw, double seconds_seen);

  /// Adds what was learnt to the file as it is now, so that concurrent runs lose nothing of each other's.
  void save() const;

 private:
  static constexpr int kRunsKept = 5;

  /// Stored as it is. A roofline's figures go in `figures`; a cost's history goes in the rest, and a
  /// draw's two figures take the places of a time and a set-up.
  struct Record {
    std::uint64_t key = 0;
    std::int64_t written = 0;
    std::int64_t runs = 0;
    std::int64_t samples = 0;
    double items = 0;  ///< that the latest run timed
    double spike_free_time = 0;
    double first_setup = 0;
    std::array<double, 9> figures{};
    std::array<double, kRunsKept> times{};  ///< latest first
    std::array<double, kRunsKept> setups{};
  };
  using Records = std::unordered_map<std::uint64_t, Record>;

  static Records load(const std::string& path);
  static void merge(Records& records, const Record& news);

  std::string path_;
  Records records_;
  std::vector<Record> learnt_;
};

}  // namespace triroute
