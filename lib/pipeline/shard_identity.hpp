// Telling the shards of one run from those of another.
#pragma once

#include "pipeline/shard_record.hpp"

namespace triroute {

inline constexpr const char* kManifestAspect = "the manifest";

std::uint64_t manifest_hash(const std::string& path);

/// The same on any machine that has copies of the files, wherever they lie. The jobs are open and whole.
/// Inputs count by their names and sizes and by a bounded sample of their content, since every shard pays for it.
RunIdentity identify_run(std::span<const Job> jobs, const Options& options);

/// Changes with any write to a source or a program, but means nothing on another machine.
std::uint64_t local_stamp(std::span<const Job> jobs);

}  // namespace triroute
