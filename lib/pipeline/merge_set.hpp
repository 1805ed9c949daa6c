// Whether some folders hold each shard of one run exactly once.
#pragma once

#include <span>

#include "pipeline/shard_record.hpp"

namespace triroute {

struct ShardSet {
  std::vector<std::string> folders;  ///< by shard, of the run that most of them are from; empty where one is missing
  std::vector<Message> strays;       ///< a folder that holds no shard, one of another run, or a repeat
};

ShardSet sort_out_shards(std::span<const std::string> folders);

}  // namespace triroute
