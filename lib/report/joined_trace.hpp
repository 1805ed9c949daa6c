#pragma once

#include <span>

#include "core/text_sink.hpp"
#include "report/shard.hpp"

namespace triroute {

/// One trace from the trace.json of each shard and the merge's `own`, if it has one. Where together they would be more
/// than a viewer opens, the longest give only their routes, moves and errors.
void write_joined_trace(std::span<const ShardRow> shards, std::string_view own, const TextSink& sink);

}  // namespace triroute
