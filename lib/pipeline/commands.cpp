#include "pipeline/commands.hpp"

#include <algorithm>
#include <filesystem>

#include "core/text.hpp"
#include "io/console.hpp"
#include "io/file.hpp"
#include "io/interrupt.hpp"
#include "manifest/schema.hpp"
#include "pipeline/plan.hpp"
#include "pipeline/probe.hpp"
#include "pipeline/run.hpp"
#include "report/json_output.hpp"
#include "report/terminal.hpp"

namespace triroute {
namespace {

void complain(const std::string& text) {
  if (!text.empty()) print_message(text);
}

int unless_interrupted(int status) { return caught_signal() != 0 ? 128 + caught_signal() : status; }

}  // namespace

int run_command(const Options& options) {
  const auto [report, json] = run_manifest(options);
  const std::string_view heading = report.verdict == Verdict::refused ? "refused"
                                   : report.published                 ? "left out"
                                                                      : "error";
  complain(complaints(report.warnings, report.errors, heading, report.errors_left_out));
  if (options.json) {
    print_data(json);
  } else {
    print_out(to_text(report));
  }
  return report.exit_code();
}

int plan_command(const Options& options) {
  const PlanReport report = plan_manifest(options);
  if (options.json) {
    print_data(to_json(report));
  } else {
    print_out(to_text(report));
  }
  complain(complaints(report.warnings, report.errors, name_of(report.verdict), 0));
  return unless_interrupted(static_cast<int>(report.verdict == PlanVerdict::fits ? Verdict::pass : Verdict::refused));
}

int probe_command(const Options& options) {
  const ProbeReport report = probe(options);
  if (options.json) {
    print_data(to_json(report));
  } else {
    print_out(to_text(report));
  }
  return 0;
}

int replay_command(std::span<const std::string> paths, bool json, const ArgumentParser& parse) {
  std::vector<Replay> replays;
  for (const std::string& fixture : find_fixtures(paths)) {
    const Replay& result = replays.emplace_back(replay(fixture, parse));
    if (caught_signal() != 0) return unless_interrupted(0);
    if (json) continue;
    print_out(fmt::format("{}  {}\n", result.differences.empty() ? "pass" : "FAIL", printable(fixture)));
    for (const std::string& difference : result.differences)
      print_out(fmt::format("        {}\n", printable(difference)));
  }
  const auto passed = std::ranges::count_if(replays, [](const Replay& each) { return each.differences.empty(); });
  print_data(json ? to_json(replays) : fmt::format("{} passed, {} failed\n", passed, std::ssize(replays) - passed));
  return static_cast<int>(passed == std::ssize(replays) ? Verdict::pass : Verdict::fail);
}

int init_command(const std::string& path) {
  if (path.empty()) {
    print_data(starter_manifest());
    return 0;
  }
  if (std::filesystem::exists(path)) throw Invalid("{} exists already; choose another name, or remove it first", path);
  const Bytes content{std::string(starter_manifest())};
  File::create(path).write(0, {&content, 1});
  print_message(fmt::format("wrote {0}; try `triroute run {0}`", path));
  return 0;
}

int schema_command() {
  print_data(manifest_schema());
  return 0;
}

int report_failure(Verdict verdict, std::string_view message, bool json) {
  print_message(fmt::format("triroute: {}: {}", name_of(verdict), message));
  if (json) print_data(failure_json(verdict, message));
  return unless_interrupted(static_cast<int>(verdict));
}

}  // namespace triroute
