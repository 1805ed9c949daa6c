#include <algorithm>
#include <filesystem>

#include "io/console.hpp"
#include "io/interrupt.hpp"
#include "io/output_folder.hpp"
#include "pipeline/fixture_text.hpp"
#include "pipeline/replay.hpp"
#include "report/junit.hpp"

namespace triroute {
namespace {

using namespace json_values;

std::vector<std::string> explanation(const Replay& replayed) {
  std::vector<std::string> lines = replayed.differences;
  for (const std::string& reason : replayed.reasons) lines.push_back("planned so for " + reason);
  return lines;
}

std::string to_text(const Replay& replayed) {
  const std::string_view status = replayed.updated ? "updated" : replayed.passed() ? "pass" : "FAIL";
  std::string text = fmt::format("{}  {}\n", status, printable(replayed.fixture));
  for (const std::string& line : explanation(replayed)) text += fmt::format("        {}\n", printable(line));
  return text;
}

std::string closing_line(std::span<const Replay> replays) {
  const auto passed = std::ranges::count_if(replays, &Replay::passed);
  const auto updated = std::ranges::count_if(replays, &Replay::updated);
  return fmt::format("{} passed, {} failed{}\n", passed - updated, std::ssize(replays) - passed,
                     updated > 0 ? fmt::format(", {} updated", updated) : "");
}

std::string to_json(std::span<const Replay> replays) {
  const auto fixture_json = [](const Replay& each) -> Json {
    Object object;
    object("fixture", text(each.fixture))("matches", each.differences.empty())("updated", each.updated);
    return object("differences", list(each.differences, text))("reasons", list(each.reasons, text));
  };
  const bool passed = std::ranges::all_of(replays, &Replay::passed);
  return document(Object()("verdict", passed ? "pass" : "fail")("fixtures", list(replays, fixture_json)));
}

std::string to_junit(std::span<const Replay> replays) {
  std::vector<TestCase> cases;
  for (const Replay& each : replays) {
    cases.push_back({.name = each.fixture,
                     .result = each.passed() ? TestCase::Result::passed : TestCase::Result::failed,
                     .message = each.passed() ? "" : each.differences.front(),
                     .body = join(explanation(each), "\n"),
                     .seconds = each.seconds});
  }
  return junit_xml("replay", cases);
}

/// Fixtures in different folders may share a name.
std::string folder_for(const std::string& fixture, std::map<std::string, int>& uses) {
  std::string name = std::filesystem::path(fixture).filename();
  if (name.ends_with(kFixtureSuffix) && name != kFixtureSuffix) name.resize(name.size() - kFixtureSuffix.size());
  while (uses[name]++ > 0) name += fmt::format("-{}", uses[name]);
  return name;
}

}  // namespace

int replay_command(const ReplayOptions& options) {
  std::optional<OutputFolder> folder;
  if (options.out) {
    folder.emplace(*options.out);
    for (const std::string& path : options.paths) folder->forbid_source(path);
    folder->withdraw_reports();
  }
  const std::vector<std::string> fixtures = find_fixtures(options.paths);
  if (folder) folder->claim(fixtures.front());

  std::vector<Replay> replays;
  std::map<std::string, int> uses;
  for (const std::string& fixture : fixtures) {
    const auto out = folder ? std::optional(folder->staged_results() + '/' + folder_for(fixture, uses)) : std::nullopt;
    replays.push_back(replay(fixture, options, out));
    if (caught_signal() != 0) return 128 + caught_signal();
    if (!options.json) print_out(to_text(replays.back()));
  }
  if (folder) {
    folder->publish(nullptr);
    folder->write_report("junit.xml", to_junit(replays));
  }
  print_data(options.json ? to_json(replays) : closing_line(replays));
  return static_cast<int>(std::ranges::all_of(replays, &Replay::passed) ? Verdict::pass : Verdict::fail);
}

}  // namespace triroute
