#pragma once

#include <map>
#include <set>

#include "pipeline/shard_record.hpp"

namespace triroute {

/// One report from those of the shards. It grows by a row for each, and otherwise with the jobs and the errors.
class MergedReport {
 public:
  /// Takes the shards in order, and then the merge's own jobs as the shard after the last.
  void add(const ShardRecord& record, const std::string& folder);
  /// Counts a job's items as compared with `expect`, and as wrong where there is a `difference`.
  void add_comparison(int job, const Message& difference);

  exec::Tally tally() const;
  /// That of the slowest shard.
  double time() const { return report_.time.value_or(0); }

  /// The figures, routes and checks. The verdict is `fail` or `pass` by those alone.
  RunReport finish(bool published) &&;

 private:
  struct JobTotal {
    ShardJob job;
    std::optional<Decision> decision;
    std::optional<JobEnergy> energy;
  };

  void fold_routes();
  void add_jobs(const ShardRecord& record, const std::string& title);
  void add_time(const RunReport& part, bool is_shard);
  void add_energy(const RunReport& part);
  int device_like(const Device& device);
  void add_messages(const ShardRecord& record);
  void add_checks(const RunReport& part, const std::string& title);
  void judge_totals();

  RunReport report_;
  std::size_t routes_folded_ = 0;
  std::map<int, JobTotal> jobs_;                                ///< by position
  std::map<std::pair<std::string, std::string>, Check> worst_;  ///< of those that each shard judges, by job and name
  std::set<std::string> warned_;
  std::set<std::string> failed_singles_;
};

}  // namespace triroute
