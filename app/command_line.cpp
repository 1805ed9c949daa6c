#include "command_line.hpp"

#include <algorithm>
#include <array>

#include "core/text.hpp"
#include "describe.hpp"
#include "io/console.hpp"
#include "pipeline/commands.hpp"
#include "subcommand.hpp"

namespace triroute {
namespace {

// Not for people: the build asks for the first, and the scripts in packaging/completions for the second.
constexpr std::string_view kManualArgument = "--manual-page";
constexpr std::string_view kCompleteArgument = "--complete";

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
  CLI::App app(
      "Routes a batch of mixed work over CPU, GPU and NPU by measured cost, runs it,\n"
      "and judges the result.",
      "triroute");
  app.set_version_flag("--version", "triroute " TRIROUTE_VERSION);
  app.require_subcommand(1);
  app.footer(
      "Exit status: 0 pass, 1 fail, 2 invalid, 3 refused, 4 error.\n"
      "Example: triroute init > batch.json && triroute run batch.json");
  const std::span<char*> arguments(argv, argc);
  const Invocation invocation{arguments, started};
  const std::array commands{add_run(app, invocation), add_plan(app, invocation),  add_probe(app, invocation),
                            add_replay(app),          add_merge(app, invocation), add_init(app),
                            add_schema(app)};
  const auto chosen = [&] {
    return std::ranges::find_if(commands, [](const Subcommand& command) { return command.parser->parsed(); });
  };

  if (argc > 1 && (argv[1] == kManualArgument || argv[1] == kCompleteArgument)) {
    print_data(argv[1] == kManualArgument ? manual_page(app) : completions(app, arguments.subspan(2)));
    return 0;
  }
  const bool json = std::ranges::count(arguments, std::string_view("--json")) > 0;
  try {
    app.parse(argc, argv);
    return chosen()->run();
  } catch (const CLI::Success& help_or_version) {
    return app.exit(help_or_version);
  } catch (const CLI::ParseError& error) {
    if (chosen() != commands.end()) chosen()->on_bad_usage();
    return report_failure(Verdict::invalid, usage_advice(app, error, arguments), json);
  } catch (const Failure& failure) {
    return report_failure(failure.verdict(), failure.what(), json);
  } catch (const std::exception& exception) {
    return report_failure(Verdict::error, exception.what(), json);
  }
}

}  // namespace triroute
