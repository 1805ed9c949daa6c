#include "pipeline/run.hpp"

#include <algorithm>

#include "pipeline/commands.hpp"
#include "pipeline/repeat.hpp"
#include "subcommand.hpp"

namespace triroute {
namespace {

void add_gate_options(CLI::App& app, GateOptions& gate) {
  constexpr int kMostRuns = 1000;
  static constexpr auto kMismatches = keywords("refuse", "skip");
  const auto set_mismatch = [&gate](std::size_t word) { gate.skip_mismatch = kMismatches.at(word) == "skip"; };
  for (CLI::Option* option :
       {add_count(app, "--repeat", kMostRuns, gate.repeat, "Run N times and judge the median; implies --force"),
        app.add_option("--warmup", gate.warmup, "Run N times first, untimed")
            ->type_name("N")
            ->check(CLI::Range(0, kMostRuns).description(""))
            ->take_last(),
        add_text(app, "--baseline", "REPORT", gate.baseline, "Fail on a regression from this report.json"),
        add_text(app, "--max-regression", "PERCENT", gate.max_regression, "How much slower is too slow (default: 10%)"),
        add_choice(app, "--baseline-mismatch", kMismatches, set_mismatch,
                   "If it cannot be compared (default: refuse)")})
    option->group("Gating");
  add_text(app, kSeriesOption, "FILE", gate.series, "")->group("");
}

void add_run_options(CLI::App& app, Options& options) {
  add_text(app, "--out", "DIR", options.out, "Results and reports (default: triroute-out/NAME)");
  add_planning_options(app, options);
  app.add_flag("--force", options.force, "Run although predicted to miss a target");
  app.add_flag("--resume", options.resume, "Keep the items that an interrupted run finished");
  app.add_flag("--fail-fast", options.fail_fast, "Stop at the first failure or miss");
  add_text(app, "--record", "FILE", options.record, "Save this run as a fixture that replays anywhere");
  add_count(app, "--slurm", kMostShards, options.slurm, "Run N shards as a Slurm array, and merge them")
      ->group("Clusters");
  add_repeated(app, "--sbatch", "ARG", options.sbatch, "Pass ARG to sbatch")->group("Clusters");
  add_gate_options(app, options.gate);
}

/// Where a run was to write, from a command line that failed to parse.
Options as_far_as_given(const CLI::App& run) {
  Options options{.manifest = run["manifest"]->results().front()};
  if (run.count("--out") > 0) options.out = run["--out"]->results().back();
  if (run.count("--shard") > 0) options.shard = run["--shard"]->results().back();
  return options;
}

}  // namespace

Subcommand add_run(CLI::App& app, const Invocation& invocation) {
  CLI::App& run = add_command(app, "run", "Probe, plan, execute and report", "batch.json --set gain=2 --deadline 30s");
  const auto options = std::make_shared<Options>(Options{.started = invocation.started});
  add_run_options(run, *options);
  const auto start = [=] {
    if (options->gate.repeats() && !options->gate.series) return repeat_command(*options, invocation.arguments);
    return run_command(*options);
  };
  const auto withdraw = [&run] {
    if (run.count("manifest") > 0) withdraw_reports(as_far_as_given(run));
  };
  return {&run, start, withdraw};
}

Options parse_run_arguments(std::vector<std::string> arguments) {
  CLI::App app;
  Options options;
  add_run_options(app, options);
  std::ranges::reverse(arguments);
  try {
    app.parse(arguments);
  } catch (const CLI::ParseError& error) {
    throw Invalid("{}", error.what());
  }
  return options;
}

}  // namespace triroute
