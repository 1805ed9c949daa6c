// A shard is an ordinary run of jobs that were cut down once they were open.
#pragma once

#include "io/output_folder.hpp"
#include "pipeline/batch.hpp"
#include "pipeline/shard_record.hpp"

namespace triroute {

/// Leaves the batch with only what `--shard` has to do, and sets its `shard` and `share`.
void cut_to_shard(Batch& batch, const Options& options);

/// What the merge has to know of a job, before it is cut down and run.
ShardJob describe_job(const Job& job, int position, Range own_items);

/// Completes the shard's record, once its run has ended.
ShardRecord close_shard(const Batch& batch, const RunReport& report, const exec::RunRecord& run,
                        const OutputFolder& folder);

/// Plans within `share` of the energy budget or, where nothing fits that, as cheaply as the targets allow: other shards
/// may have energy to spare. The problem is left as it was planned.
plan::Plan plan_for_share(plan::Problem& problem, double share, plan::Effort effort);

}  // namespace triroute
