#include "pipeline/replay.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "core/clock.hpp"
#include "core/text.hpp"
#include "io/glob.hpp"
#include "io/output_folder.hpp"
#include "io/temporary.hpp"
#include "manifest/values.hpp"
#include "pipeline/run.hpp"
#include "report/json_output.hpp"

namespace triroute {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using Differences = std::vector<std::string>;

Differences compare(const Json& wanted, const Json& found, const std::string& path);

std::string brief(const Json& value) {
  constexpr std::size_t kLongest = 300;
  const std::string text = value.dump();
  return text.size() <= kLongest ? text : text.substr(0, kLongest) + "...";
}

/// Each wanted element has to match one of its own, in any order. One that does not is set beside the nearest.
Differences compare_lists(const Json& wanted, const Json& found, const std::string& path) {
  Differences differences;
  std::vector<bool> taken(found.size());
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    std::optional<std::pair<std::size_t, Differences>> nearest;
    for (std::size_t k = 0; k < found.size() && !(nearest && nearest->second.empty()); ++k) {
      if (taken[k]) continue;
      Differences here = compare(wanted[i], found[k], fmt::format("{}[{}]", path, k));
      if (!nearest || here.size() < nearest->second.size() || (here.size() == nearest->second.size() && k == i))
        nearest = {k, std::move(here)};
    }
    if (!nearest)
      nearest = {found.size(),
                 {fmt::format("{}: expected {} too, but the list has only {}", path, brief(wanted[i]), found.size())}};
    if (nearest->first < found.size()) taken[nearest->first] = true;
    std::ranges::move(nearest->second, std::back_inserter(differences));
  }
  return differences;
}

Differences compare(const Json& wanted, const Json& found, const std::string& path) {
  if (wanted.is_object() && found.is_object()) {
    Differences differences;
    for (const auto& [key, value] : wanted.items()) {
      const std::string below = fmt::format("{}.{}", path, key);
      std::ranges::move(found.contains(key) ? compare(value, found[key], below)
                                            : Differences{fmt::format("{}: expected {}, but there is no such key",
                                                                      below, brief(value))},
                        std::back_inserter(differences));
    }
    return differences;
  }
  if (wanted.is_array() && found.is_array() && !wanted.empty()) return compare_lists(wanted, found, path);
  const bool numbers = wanted.is_number() && found.is_number();
  if (numbers ? std::abs(wanted.get<double>() - found.get<double>()) <= 1e-9 * std::abs(wanted.get<double>())
              : wanted == found)
    return {};
  return {fmt::format("{}: expected {}, found {}", path, brief(wanted), brief(found))};
}

Options options_of(const Node& root, const ArgumentParser& parse) {
  std::vector<std::string> arguments;
  if (const auto given = root.find("args")) {
    for (const Node& argument : given->elements()) arguments.push_back(argument.raw_text());
  }
  arguments.insert(arguments.begin(), root["manifest"].path());
  Options options = at_place(root.place() + ": args", [&] { return parse(arguments); });
  for (std::optional<std::string>* path : {&options.machine, &options.overrides.power_file}) {
    if (*path) *path = fs::path(root.document().folder) / **path;
  }
  if (const auto machine = root.find("machine")) options.machine = machine->path();
  // Otherwise a mistyped path would pass for the exit 2 that a fixture may expect.
  at_place(root.place(), [&] { return require_file(options.manifest); });
  if (options.machine) at_place(root.place(), [&] { return require_file(*options.machine); });
  return options;
}

}  // namespace

std::vector<std::string> find_fixtures(std::span<const std::string> paths) {
  std::vector<std::string> fixtures;
  for (const std::string& path : paths) {
    if (!fs::exists(path)) throw Invalid("{} does not exist; name fixture files, or folders that hold them", path);
    std::vector<std::string> found;
    if (!fs::is_directory(path)) found.push_back(path);
    for (auto entry = found.empty() ? fs::recursive_directory_iterator(path) : fs::recursive_directory_iterator();
         entry != end(entry); ++entry) {
      if (entry->is_directory() && is_output_folder(entry->path())) entry.disable_recursion_pending();
      if (entry->path().native().ends_with(".fixture.json")) found.push_back(entry->path());
    }
    if (found.empty()) throw Invalid("{} holds no fixture; their names end in .fixture.json", path);
    std::ranges::sort(found);
    fixtures.insert(fixtures.end(), found.begin(), found.end());
  }
  return fixtures;
}

Replay replay(const std::string& fixture, const ArgumentParser& parse) {
  const Document document = Document::read(fixture);
  const Node root(document);
  root.allow_keys({"$schema", "description", "manifest", "machine", "args", "expect"});
  const Node expect = root["expect"];
  expect.allow_keys({"exit", "report", "mentions"});
  const std::int64_t wanted_exit = expect.find("exit") ? expect["exit"].integer(0, 255) : 0;

  const TemporaryFolder folder;
  Options options = options_of(root, parse);
  options.out = folder.path() + "/out";
  options.started = steady_seconds();
  int exit = 0;
  Json report;
  try {
    const FinishedRun run = run_manifest(options);
    exit = run.report.exit_code();
    report = Json::parse(run.json);
  } catch (const Failure& failure) {
    exit = static_cast<int>(failure.verdict());
    report = Json::parse(failure_json(failure.verdict(), failure.what()));
  }

  Replay result{fixture};
  std::string said;
  for (const Json& error : report["errors"]) said += error["message"].get<std::string>() + '\n';
  if (exit != wanted_exit)
    result.differences.push_back(fmt::format("exit: expected {}, found {}{}", wanted_exit, exit,
                                             said.empty() ? "" : ": " + said.substr(0, said.find('\n'))));
  if (const auto wanted = expect.find("report"))
    std::ranges::move(compare(wanted->json(), report, "report"), std::back_inserter(result.differences));
  for (const Json& decision : report["decisions"]) said += decision["reason"].get<std::string>() + '\n';
  for (const Node& words : expect.find("mentions") ? expect["mentions"].one_or_many() : std::vector<Node>()) {
    if (said.find(words.raw_text()) == std::string::npos)
      result.differences.push_back(fmt::format("no error or reason mentions \"{}\"", words.raw_text()));
  }
  return result;
}

std::string to_json(std::span<const Replay> replays) {
  Json fixtures = Json::array();
  for (const Replay& each : replays)
    fixtures.push_back(
        {{"fixture", each.fixture}, {"matches", each.differences.empty()}, {"differences", each.differences}});
  const bool all_match = std::ranges::all_of(replays, [](const Replay& each) { return each.differences.empty(); });
  return Json{{"verdict", all_match ? "pass" : "fail"}, {"fixtures", fixtures}}.dump(2, ' ', false,
                                                                                     Json::error_handler_t::replace) +
         '\n';
}

}  // namespace triroute
