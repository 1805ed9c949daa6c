// Every subcommand is declared here, because each file that includes CLI11 adds a quarter of a minute to the build.
#include "command_line.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "core/text.hpp"
#include "pipeline/commands.hpp"
#include "pipeline/repeat.hpp"
#include "pipeline/replay.hpp"
#include "pipeline/run.hpp"

namespace triroute {
namespace {

void add_text(CLI::App& app, const std::string& name, const std::string& type, std::optional<std::string>& value,
              const std::string& help) {
  app.add_option_function<std::string>(
         name, [&value](const std::string& text) { value = text; }, help)
      ->type_name(type)
      ->take_last();
}

void add_repeated(CLI::App& app, const std::string& name, const std::string& type, std::vector<std::string>& values,
                  const std::string& help) {
  app.add_option(name, values, help)->type_name(type)->allow_extra_args(false);
}

std::size_t keyword_of(const std::string& option, const std::string& word, std::span<const std::string_view> known) {
  if (const auto position = find_keyword(known, word)) return *position;
  throw CLI::ValidationError(option, fmt::format("unknown value \"{}\"; {}", word, suggest(word, known)));
}

void add_machine_options(CLI::App& app, Options& options) {
  app.add_flag("--json", options.json, "Print JSON, and nothing else, on stdout");
  add_repeated(app, "--set", "VAR=VALUE", options.overrides.vars, "Override one of the manifest's vars");
  add_repeated(app, "--job", "ID", options.overrides.jobs, "Only this job and those that it needs");
  add_text(app, "--power", "FILE", options.overrides.power_file, "This machine's power block");
  add_text(app, "--machine", "FILE", options.machine, "Use a simulated machine");
  app.add_option_function<int>(
         "--cores", [&options](int cores) { options.cores = cores; }, "Cores to use (default: all that are allowed)")
      ->type_name("N")
      ->check(CLI::Range(1, 4096).description(""))
      ->take_last();
  add_text(app, "--memory", "SIZE", options.memory, "Memory to use, such as 4GiB (default: half of what is free)");
}

void add_planning_options(CLI::App& app, Options& options) {
  app.add_option("manifest", options.manifest, "The jobs, as JSON")->type_name("FILE")->required();
  add_text(app, "--deadline", "TIME", options.overrides.deadline, "Such as 30s; none drops the target");
  add_text(app, "--energy", "ENERGY", options.overrides.energy, "Such as 900J; none drops the target");
  add_text(app, "--objective", "WORD", options.overrides.objective, "margin (default), time or energy");
  add_repeated(app, "--pin", "JOB=SELECTOR", options.overrides.pins, "Replace a job's devices; * is every job");
  const auto set_effort = [&options](const std::string& word) {
    options.effort = static_cast<plan::Effort>(keyword_of("--effort", word, kKeywords<plan::Effort>));
  };
  app.add_option_function<std::string>("--effort", set_effort, "The planner's search: quick, normal (default) or best")
      ->type_name("WORD")
      ->take_last();
  add_machine_options(app, options);
}

void add_gate_options(CLI::App& app, GateOptions& gate) {
  constexpr int kMostRuns = 1000;
  app.add_option_function<int>(
         "--repeat", [&gate](int runs) { gate.repeat = runs; },
         "Run everything N times, and judge the median; implies --force")
      ->type_name("N")
      ->check(CLI::Range(1, kMostRuns).description(""))
      ->take_last();
  app.add_option("--warmup", gate.warmup, "Run everything N times first, untimed")
      ->type_name("N")
      ->check(CLI::Range(0, kMostRuns).description(""))
      ->take_last();
  add_text(app, "--baseline", "REPORT", gate.baseline, "Fail on a regression from this report.json");
  add_text(app, "--max-regression", "PERCENT", gate.max_regression, "How much slower is too slow (default: 10%)");
  const auto set_mismatch = [&gate](const std::string& word) {
    gate.skip_mismatch = keyword_of("--baseline-mismatch", word, keywords("refuse", "skip")) == 1;
  };
  app.add_option_function<std::string>("--baseline-mismatch", set_mismatch,
                                       "Where the baseline is absent or cannot be compared: refuse (default) or skip")
      ->type_name("WORD")
      ->take_last();
  app.add_option_function<std::string>(kSeriesOption, [&gate](const std::string& path) { gate.series = path; })
      ->group("");
}

void add_run_options(CLI::App& app, Options& options) {
  add_planning_options(app, options);
  add_text(app, "--out", "DIR", options.out, "For results and reports (default: triroute-out/NAME)");
  app.add_flag("--force", options.force, "Run although predicted to miss a target");
  app.add_flag("--resume", options.resume, "Keep the items that an interrupted run finished");
  app.add_flag("--fail-fast", options.fail_fast, "Stop at the first failure or miss");
  add_gate_options(app, options.gate);
  add_text(app, "--record", "FIXTURE", options.record, "Save this run as a fixture that replays anywhere");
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

CLI::App& add_command(CLI::App& app, const std::string& name, const std::string& summary, const std::string& example) {
  return *app.add_subcommand(name, summary)->footer("Example: triroute " + name + example);
}

/// Where a run was to write, from a command line that failed to parse.
Options as_far_as_given(const CLI::App& run) {
  Options options{.manifest = run["manifest"]->results().front()};
  if (run.count("--out") > 0) options.out = run["--out"]->results().back();
  return options;
}

std::string usage_advice(const CLI::App& app, const CLI::ParseError& error, std::span<char*> arguments) {
  if (!app.get_subcommands().empty())
    return fmt::format("{}; see `triroute {} --help`", error.what(), app.get_subcommands().front()->get_name());
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  if (arguments.size() < 2) return "name a command; " + suggest("", names);
  return fmt::format("unknown command \"{}\"; {}", arguments[1], suggest(arguments[1], names));
}

}  // namespace

int run_command_line(int argc, char** argv, double started) {
  CLI::App app("Routes a batch of mixed work over CPU, GPU and NPU by measured cost, runs it, and judges the result.",
               "triroute");
  app.set_version_flag("--version", "triroute " TRIROUTE_VERSION);
  app.require_subcommand(1);
  app.footer(
      "Exit status: 0 pass, 1 fail, 2 invalid, 3 refused, 4 error.\nExample: triroute init > batch.json && triroute "
      "run batch.json");
  Options options{.started = started};

  CLI::App& run =
      add_command(app, "run", "Probe, plan, execute and report", " photos.json --set src=holiday --deadline 30s");
  add_run_options(run, options);

  CLI::App& plan =
      add_command(app, "plan", "Show the routes, their predicted cost and the reasons", " photos.json --frontier");
  add_planning_options(plan, options);
  plan.add_flag("--frontier", options.frontier, "Show the trade-off between time and energy");
  // So that a `run` line can be planned as it stands.
  add_text(plan, "--out", "DIR", options.out, "Accepted and not used: plan writes nothing");

  CLI::App& probe = add_command(app, "probe", "List devices, runtimes and what they support", " --measure");
  probe.add_option("subject", options.manifest, "A manifest or an ONNX model to check against them")->type_name("FILE");
  probe.add_flag("--measure", options.measure, "Measure each device's roofline");
  add_machine_options(probe, options);

  ReplayOptions replaying{.parse = parse_run_arguments};
  CLI::App& replay = add_command(app, "replay", "Run fixtures and compare with what they expect", " fixtures");
  replay.add_option("fixtures", replaying.paths, "Fixture files, or folders of them")->type_name("PATH")->required();
  replay.add_flag("--json", replaying.json, "Print JSON, and nothing else, on stdout");
  replay.add_flag("--update", replaying.update, "Rewrite what the fixtures expect to what is found");
  add_text(replay, "--out", "DIR", replaying.out, "For junit.xml and each fixture's reports (default: keep none)");

  std::string new_manifest;
  CLI::App& init = add_command(app, "init", "Print a starter manifest that runs", " > batch.json");
  init.add_option("file", new_manifest, "Write it to this new file instead")->type_name("FILE");

  std::string schema_kind = "manifest";
  CLI::App& schema = add_command(app, "schema", "Print a JSON Schema, for editors", " > manifest.schema.json");
  schema.add_option("kind", schema_kind, "manifest (default), machine, fixture or report")->type_name("KIND");

  const std::span<char*> arguments(argv, argc);
  const bool json = std::ranges::count(arguments, std::string_view("--json")) > 0;
  try {
    app.parse(argc, argv);
    if (run && options.gate.repeats() && !options.gate.series) return repeat_command(options, arguments);
    if (run) return run_command(options);
    if (plan) return plan_command(options);
    if (probe) return probe_command(options);
    if (replay) return replay_command(replaying);
    return init ? init_command(new_manifest) : schema_command(schema_kind);
  } catch (const CLI::Success& help_or_version) {
    return app.exit(help_or_version);
  } catch (const CLI::ParseError& error) {
    if (run && run.count("manifest") > 0) withdraw_reports(as_far_as_given(run));
    return report_failure(Verdict::invalid, usage_advice(app, error, arguments), json);
  } catch (const Failure& failure) {
    return report_failure(failure.verdict(), failure.what(), json);
  } catch (const std::exception& exception) {
    return report_failure(Verdict::error, exception.what(), json);
  }
}

}  // namespace triroute
