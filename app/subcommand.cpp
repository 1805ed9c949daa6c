#include "subcommand.hpp"

#include <fmt/ranges.h>

#include "core/text.hpp"

namespace triroute {

CLI::App& add_command(CLI::App& app, const std::string& name, const std::string& summary, const std::string& example) {
  return *app.add_subcommand(name, summary)->footer(fmt::format("Example: triroute {} {}", name, example));
}

CLI::Option* add_text(CLI::App& app, const std::string& name, const std::string& type,
                      std::optional<std::string>& value, const std::string& help) {
  const auto set = [&value, name, is_path = type == "FILE" || type == "DIR"](const std::string& text) {
    if (is_path && text.empty()) throw CLI::ValidationError(name, "the path is empty");
    value = text;
  };
  return app.add_option_function<std::string>(name, set, help)->type_name(type)->take_last();
}

CLI::Option* add_repeated(CLI::App& app, const std::string& name, const std::string& type,
                          std::vector<std::string>& values, const std::string& help) {
  return app.add_option(name, values, help)->type_name(type)->allow_extra_args(false);
}

CLI::Option* add_count(CLI::App& app, const std::string& name, int most, std::optional<int>& value,
                       const std::string& help) {
  const auto set = [&value](int count) { value = count; };
  return app.add_option_function<int>(name, set, help)
      ->type_name("N")
      ->check(CLI::Range(1, most).description(""))
      ->take_last();
}

CLI::Option* add_choice(CLI::App& app, const std::string& name, std::span<const std::string_view> known,
                        const std::function<void(std::size_t)>& choose, const std::string& help) {
  const auto set = [=](const std::string& word) {
    const auto position = find_keyword(known, word);
    if (!position)
      throw CLI::ValidationError(name, fmt::format("unknown value \"{}\"; {}", word, suggest(word, known)));
    choose(*position);
  };
  return app.add_option_function<std::string>(name, set, help)->type_name(choice_type(known))->take_last();
}

std::string choice_type(std::span<const std::string_view> known) { return fmt::to_string(fmt::join(known, "|")); }

void add_json_flag(CLI::App& app, bool& json) {
  app.add_flag("--json", json, "Print JSON, and nothing else, on stdout");
}

void add_budget_options(CLI::App& app, Options& options) {
  constexpr int kMostCores = 4096;
  add_count(app, "--cores", kMostCores, options.cores, "Cores to use (default: all that are allowed)");
  add_text(app, "--memory", "SIZE", options.memory, "Such as 4GiB (default: half of what is free)");
  add_text(app, "--power", "FILE", options.overrides.power_file, "This machine's power block");
}

void add_probing_options(CLI::App& app, Options& options) {
  add_json_flag(app, options.json);
  add_repeated(app, "--set", "VAR=VALUE", options.overrides.vars, "Override one of the manifest's vars");
  add_repeated(app, "--job", "ID", options.overrides.jobs, "Only this job and those that it needs");
  add_budget_options(app, options);
  add_text(app, "--machine", "FILE", options.machine, "Use a simulated machine");
}

void add_planning_options(CLI::App& app, Options& options) {
  Overrides& overrides = options.overrides;
  app.add_option("manifest", options.manifest, "The jobs, as JSON")->type_name("FILE")->required();
  const auto set_effort = [&options](std::size_t effort) { options.effort = static_cast<plan::Effort>(effort); };
  for (CLI::Option* option :
       {add_text(app, "--deadline", "TIME", overrides.deadline, "Such as 30s; none drops the target"),
        add_text(app, "--energy", "ENERGY", overrides.energy, "Such as 900J; none drops the target"),
        add_text(app, "--objective", choice_type(kKeywords<Objective>), overrides.objective,
                 "What the plan is best at (default: margin)"),
        add_repeated(app, "--pin", "JOB=SELECTOR", overrides.pins, "Replace a job's devices; * is every job"),
        add_choice(app, "--effort", kKeywords<plan::Effort>, set_effort, "The planner's search (default: normal)")})
    option->group("Planning");
  add_probing_options(app, options);
  add_text(app, "--shard", "I/N", options.shard, "Only part I of N, counting from 0")->group("Clusters");
}

}  // namespace triroute
