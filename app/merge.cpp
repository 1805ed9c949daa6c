#include "pipeline/commands.hpp"
#include "subcommand.hpp"

namespace triroute {

Subcommand add_merge(CLI::App& app, const Invocation& invocation) {
  CLI::App& merge = add_command(app, "merge", "Join the shards of one run", "part0 part1 --out whole");
  const auto options = std::make_shared<Options>(Options{.started = invocation.started});
  merge.add_option("shards", options->shard_folders, "Each shard's output folder")->type_name("DIR")->required();
  add_text(merge, "--out", "DIR", options->out, "For the joined results and reports")->required();
  merge.add_option("--manifest", options->manifest, "Where it is now, for jobs that run at the merge")
      ->type_name("FILE")
      ->take_last();
  add_json_flag(merge, options->json);
  add_budget_options(merge, *options);
  return {&merge, [=] { return merge_command(*options); }};
}

}  // namespace triroute
