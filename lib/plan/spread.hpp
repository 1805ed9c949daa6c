// Places one job: deals its chunks over lanes so that they all finish together, as early as they can.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "plan/timeline.hpp"

namespace triroute::plan {

/// The most that one option may be given.
struct Allowance {
  static constexpr std::int64_t kAll = std::numeric_limits<std::int64_t>::max();
  std::int64_t chunks = kAll;
  int lanes = std::numeric_limits<int>::max();

  bool operator==(const Allowance&) const = default;
};

class Spreader {
 public:
  explicit Spreader(const Problem& problem);

  /// The job's routes, to follow what is on `timeline`; valid until the next call. There is an allowance for each of
  /// its options, not all of them zero. Where they are too small in all, one is exceeded.
  std::span<const Route> spread(const Timeline& timeline, int job, std::span<const Allowance> allowances);

  /// The same with all its items on one option, in at most `lanes` routes.
  std::span<const Route> spread_on(const Timeline& timeline, int job, int option, int lanes = Allowance().lanes);

  /// Lanes looked at by the last call.
  std::int64_t work() const { return work_; }

 private:
  struct Lane {
    int option = 0;
    int slot = 0;
    double begin = 0;
    double chunk_time = 0;
    std::int64_t chunks = 0;

    double finish_with(double count) const { return begin + count * chunk_time; }
  };

  Route place_whole(const Timeline& timeline, int job, std::span<const Allowance> allowances);
  void choose_options(const Job& job, std::span<const Allowance> allowances);
  void open_lanes(const Timeline& timeline, int job, int option, int most);
  bool is_claimed(const Option& option, int slot) const;
  void claim(const Option& option, int slot);
  void keep_best_lanes(int count, std::int64_t chunks);
  void fill_within(std::span<const Allowance> allowances, std::int64_t chunks);
  void fill(std::span<Lane> lanes, std::int64_t chunks);
  void write_routes(int job);

  const Problem& problem_;
  std::vector<int> first_slot_;
  std::vector<std::int64_t> claimed_;  ///< by slot: the last call that gave it to a lane
  std::int64_t call_ = 0;
  std::int64_t work_ = 0;
  std::vector<Allowance> just_one_;
  std::vector<int> options_;
  std::vector<Lane> lanes_;  ///< by option; each option's first lane is its earliest, and pays the set-up
  std::vector<std::pair<double, int>> queue_;
  std::vector<Route> routes_;
};

}  // namespace triroute::plan
