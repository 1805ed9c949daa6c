// What a shard leaves for the merge, which then needs neither the manifest nor the sources to join its results.
#pragma once

#include "io/output_folder.hpp"
#include "pipeline/options.hpp"
#include "report/report.hpp"

namespace triroute {

/// Below a shard's folder: results that can only be compared with their `expect` once they are joined.
inline constexpr const char* kUncheckedFolder = "/unchecked";
inline constexpr const char* kExpectedSuffix = ".expected";

/// A shard's stretch of a file that joins all items.
struct JoinedPiece {
  std::string path;  ///< below results/, or the unchecked folder
  FileFormat format = FileFormat::other;
  std::uint64_t heading = 0;  ///< bytes at its start that every piece repeats
  std::uint64_t hash = 0;
  std::string expected;  ///< of an unchecked piece: the file that `expect` names
};

struct ShardJob {
  int position = 0;  ///< among the whole run's jobs
  std::string id;
  std::int64_t whole_items = 0;
  Range own_items;  ///< none, where it ran only because others here need it
  bool is_command = false;
  bool is_check = false;
  bool writes_freely = false;  ///< it names `{results}`
  bool has_truth = false;
  std::optional<double> min_accuracy;
  Tolerance tolerance;

  exec::Tally tally;
  std::vector<JoinedPiece> joined;
  std::vector<JoinedPiece> unchecked;
  std::vector<std::string> spare_outputs;  ///< that the job's owner has too
};

/// How the run was asked for, so that the merge can run its own jobs.
struct ShardRequest {
  std::string cwd;
  std::string manifest;
  std::optional<std::string> machine;
  Overrides overrides;
};

/// What shards of one run have in common, each under a name that can follow "differs in".
using RunIdentity = std::map<std::string, std::uint64_t>;

struct ShardRecord {
  Shard shard;
  RunIdentity identity;
  ShardRequest request;
  std::string host;
  std::int64_t whole_items = 0;
  std::int64_t max_failed = 0;
  std::vector<int> jobs_of_merge;
  std::vector<ShardJob> jobs;
  std::uint64_t contents = 0;  ///< the sum of `entry_hash` over its results
  RunReport report;
};

std::string encode_record(const ShardRecord& record);
/// Throws Error, saying what the folder holds instead.
ShardRecord read_record(const std::string& folder);

}  // namespace triroute
