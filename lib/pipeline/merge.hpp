#pragma once

#include "io/output_folder.hpp"
#include "pipeline/options.hpp"
#include "report/report.hpp"
#include "work/watched_files.hpp"

namespace triroute {

/// What the process that submitted the shards knows of them.
struct Submission {
  std::string name;
  std::vector<std::string> fates;  ///< by shard: what the scheduler said of it, where it did not simply complete
  const WatchedFiles& sources;     ///< as they were before any shard began
};

/// Joins `options.shard_folders` in `folder`, runs the jobs that waited for them, publishes and writes the reports.
RunReport merge_into(OutputFolder& folder, const Options& options, const Submission* submission);

/// `triroute merge`. Throws Invalid, having published nothing.
RunReport merge_shards(const Options& options);

}  // namespace triroute
