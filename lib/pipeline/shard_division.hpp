// Which shard does what. It follows from the jobs' graph and item counts alone, so shards agree without talking.
#pragma once

#include <span>

#include "report/shard.hpp"
#include "work/job.hpp"

namespace triroute {

/// Reads I/N. Throws Invalid.
Shard parse_shard(std::string_view text);

class Division {
 public:
  /// The jobs are open and whole, and outlive this.
  Division(std::span<const Job> jobs, int shards);

  /// The items whose results this shard hands to the merge.
  Range own_items(int job, int shard) const;
  /// In order: the jobs that it owns items of, and the one-item jobs that they need, whoever owns those.
  std::vector<int> jobs_of(int shard) const;
  std::vector<int> jobs_of_merge() const;

  /// Of jobs that could be divided, but for a job at the merge that reads them.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  /// Items go to `shards` neighbouring shards, `grain` at a time.
  struct Deal {
    int first_shard = 0;
    int shards = 0;
    std::int64_t grain = 1;
  };

  bool is_single(int job) const { return jobs_[job].work.items == 1; }
  void find_jobs_of_merge();
  void deal_out(int shards);

  std::span<const Job> jobs_;
  std::vector<bool> at_merge_;
  std::vector<Deal> deals_;
  std::vector<std::string> warnings_;
};

/// Leaves the jobs at these positions, which have to include those that they read. They no longer wait for the rest.
/// The vector keeps its storage, which the platform already points to.
void keep_jobs(std::vector<Job>& jobs, std::span<const int> positions);

}  // namespace triroute
