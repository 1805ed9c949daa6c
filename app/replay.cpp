#include "pipeline/replay.hpp"

#include "subcommand.hpp"

namespace triroute {

Subcommand add_replay(CLI::App& app) {
  CLI::App& replay =
      add_command(app, "replay", "Run fixtures and compare with what they expect", "fixtures/planning --out replayed");
  const auto options = std::make_shared<ReplayOptions>(ReplayOptions{.parse = parse_run_arguments});
  replay.add_option("fixtures", options->paths, "Fixture files, or folders of them")->type_name("FILE")->required();
  add_json_flag(replay, options->json);
  replay.add_flag("--update", options->update, "Rewrite what they expect to what is found");
  add_text(replay, "--out", "DIR", options->out, "Keep junit.xml and each fixture's reports here");
  return {&replay, [=] { return replay_command(*options); }};
}

}  // namespace triroute
