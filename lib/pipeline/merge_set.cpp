#include "pipeline/merge_set.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "io/interrupt.hpp"

namespace triroute {
namespace {

struct FoundShard {
  std::string folder;
  Shard shard;
};

std::string differences(const RunIdentity& ours, const RunIdentity& theirs) {
  std::vector<std::string> aspects;
  for (const auto& [aspect, value] : ours) {
    if (!theirs.contains(aspect) || theirs.at(aspect) != value) aspects.push_back(aspect);
  }
  return join(aspects, "; ");
}

}  // namespace

ShardSet sort_out_shards(std::span<const std::string> folders) {
  ShardSet set;
  std::vector<std::pair<RunIdentity, std::vector<FoundShard>>> runs;
  for (const std::string& folder : folders) {
    stop_if_interrupted();
    try {
      const ShardRecord record = read_record(folder);
      auto run = std::ranges::find_if(runs, [&](const auto& known) { return known.first == record.identity; });
      if (run == runs.end()) run = runs.insert(run, {record.identity, {}});
      run->second.push_back({folder, record.shard});
    } catch (const Error& error) {
      set.strays.push_back({error.what()});
    }
  }
  if (runs.empty()) return set;

  const auto& [identity, members] =
      *std::ranges::max_element(runs, {}, [](const auto& run) { return run.second.size(); });
  for (const auto& [other, strangers] : runs) {
    if (other == identity) continue;
    for (const auto& [folder, shard] : strangers) {
      set.strays.push_back({fmt::format("{} in {} is foreign: it is from another run than {}, and differs in {}",
                                        shard.name(), folder, members.front().folder, differences(identity, other))});
    }
  }
  set.folders.resize(members.front().shard.count);
  for (const auto& [folder, shard] : members) {
    std::string& place = set.folders.at(shard.index);
    if (place.empty()) {
      place = folder;
    } else {
      set.strays.push_back({fmt::format("{} is repeated, in {} and in {}; name it once", shard.name(), place, folder)});
    }
  }
  return set;
}

}  // namespace triroute
