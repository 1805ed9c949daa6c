// What each subcommand's file gives the parser, and what those files share.
#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pipeline/options.hpp"

namespace triroute {

struct Invocation {
  std::span<char*> arguments;
  double started = 0;  ///< by `steady_seconds`
};

struct Subcommand {
  CLI::App* parser = nullptr;
  std::function<int()> run;  ///< once its arguments are parsed; gives the exit status
  std::function<void()> on_bad_usage = [] {};
};

Subcommand add_run(CLI::App& app, const Invocation& invocation);
Subcommand add_plan(CLI::App& app, const Invocation& invocation);
Subcommand add_probe(CLI::App& app, const Invocation& invocation);
Subcommand add_replay(CLI::App& app);
Subcommand add_merge(CLI::App& app, const Invocation& invocation);
Subcommand add_init(CLI::App& app);
Subcommand add_schema(CLI::App& app);

/// The arguments that follow `triroute run`, as a fixture holds them.
Options parse_run_arguments(std::vector<std::string> arguments);

/// `example` is what follows `triroute NAME`.
CLI::App& add_command(CLI::App& app, const std::string& name, const std::string& summary, const std::string& example);

// An option's `type` also tells the shells what to offer: FILE or REPORT, DIR, or one of a|b|c.
// A FILE or DIR cannot be empty.

CLI::Option* add_text(CLI::App& app, const std::string& name, const std::string& type,
                      std::optional<std::string>& value, const std::string& help);
CLI::Option* add_repeated(CLI::App& app, const std::string& name, const std::string& type,
                          std::vector<std::string>& values, const std::string& help);
CLI::Option* add_count(CLI::App& app, const std::string& name, int most, std::optional<int>& value,
                       const std::string& help);
/// `choose` gets the word's position in `known`, which has to outlive the parser.
CLI::Option* add_choice(CLI::App& app, const std::string& name, std::span<const std::string_view> known,
                        const std::function<void(std::size_t)>& choose, const std::string& help);
std::string choice_type(std::span<const std::string_view> known);

void add_json_flag(CLI::App& app, bool& json);

// Each of these includes the one before.
void add_budget_options(CLI::App& app, Options& options);
void add_probing_options(CLI::App& app, Options& options);
void add_planning_options(CLI::App& app, Options& options);

}  // namespace triroute
