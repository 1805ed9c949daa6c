#include "pipeline/replay.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "core/clock.hpp"
#include "io/glob.hpp"
#include "io/interrupt.hpp"
#include "io/output_folder.hpp"
#include "manifest/values.hpp"
#include "pipeline/fixture_match.hpp"
#include "pipeline/fixture_text.hpp"
#include "pipeline/run.hpp"
#include "pipeline/series.hpp"
#include "report/json_output.hpp"

namespace triroute {
namespace {

namespace fs = std::filesystem;
using json_values::Json;

Options options_of(const Node& root, const ArgumentParser& parse) {
  std::vector<std::string> arguments;
  if (const auto given = root.find("args")) {
    for (const Node& argument : given->elements()) arguments.push_back(argument.raw_text());
  }
  arguments.insert(arguments.begin(), root["manifest"].path());
  Options options = at_place(root.place() + ": args", [&] { return parse(arguments); });
  if (options.record) root["args"].fail("a fixture cannot --record; remove that");
  for (std::optional<std::string>* path : {&options.machine, &options.overrides.power_file, &options.gate.baseline}) {
    if (*path) *path = fs::path(root.document().folder) / **path;
  }
  if (const auto machine = root.find("machine")) options.machine = machine->path();
  // Otherwise a mistyped path would pass for the exit 2 that a fixture may expect.
  at_place(root.place(), [&] { return require_file(options.manifest); });
  if (options.machine) at_place(root.place(), [&] { return require_file(*options.machine); });
  return options;
}

struct Ending {
  int exit = 0;
  Json report;
};

/// Repeats need no process of their own here: a virtual clock does not see what is warm.
Ending run_fixture(Options options, Reports reports) {
  try {
    std::optional<Series> series;
    if (options.gate.repeats()) options.gate.series = series.emplace(options.gate).path();
    while (true) {
      options.started = steady_seconds();
      const FinishedRun run = run_manifest(options, reports);
      if (!run.handed_on) return {run.report.exit_code(), Json::parse(run.json)};
    }
  } catch (const Failure& failure) {
    return {static_cast<int>(failure.verdict()), Json::parse(failure_json(failure.verdict(), failure.what()))};
  }
}

std::string all_of(const Json& report, const char* list, const char* key) {
  std::string text;
  for (const Json& element : report.value(list, Json::array())) text += element[key].get<std::string>() + '\n';
  return text;
}

/// The first error, or else the first check that failed.
std::string cause_of(const Json& report) {
  const std::string errors = all_of(report, "errors", "message");
  if (!errors.empty()) return ": " + errors.substr(0, errors.find('\n'));
  for (const Json& check : report.value("checks", Json::array())) {
    if (check["status"] == "fail")
      return fmt::format(": {}: {}", check["name"].get<std::string>(), check["detail"].get<std::string>());
  }
  return {};
}

Match match_expectation(const Json& expect, int wanted_exit, const Ending& ending) {
  Match result{.updated = expect};
  if (ending.exit != wanted_exit) {
    result.differences.push_back(
        fmt::format("exit: expected {}, found {}{}", wanted_exit, ending.exit, cause_of(ending.report)));
    result.updated["exit"] = ending.exit;
  }
  if (const Json wanted = expect.value("report", Json()); !wanted.is_null()) {
    Match report = match(wanted, ending.report, "report");
    std::ranges::move(report.differences, std::back_inserter(result.differences));
    result.updated["report"] = std::move(report.updated);
  }
  return result;
}

void match_mentions(const Node& mentions, const Json& report, Match& result) {
  const std::string said = all_of(report, "errors", "message") + all_of(report, "decisions", "reason");
  Json kept = Json::array();
  for (const Node& words : mentions.one_or_many()) {
    if (said.find(words.raw_text()) != std::string::npos) {
      kept.push_back(words.raw_text());
    } else {
      result.differences.push_back(fmt::format("no error or reason mentions \"{}\"", words.raw_text()));
    }
  }
  if (kept.size() < mentions.one_or_many().size()) result.updated["mentions"] = kept;
  if (kept.empty()) result.updated.erase("mentions");
}

std::vector<std::string> reasons_for_other_routes(const Json& expect, const Json& report) {
  constexpr std::size_t kMostReasons = 5;
  const Json::json_pointer routes("/report/routes");
  if (!expect.contains(routes) || !report.contains("decisions")) return {};
  std::set<std::string> jobs;
  for (const Json& route : expect[routes]) {
    if (jobs.size() < kMostReasons && route.contains("job") && route["job"].is_string() &&
        !match(Json::array({route}), report["routes"], "").differences.empty())
      jobs.insert(route["job"].get<std::string>());
  }
  std::vector<std::string> reasons;
  for (const Json& decision : report["decisions"]) {
    const std::string job = decision["job"];
    if (jobs.contains(job)) reasons.push_back(fmt::format("{}: {}", job, decision["reason"].get<std::string>()));
  }
  return reasons;
}

}  // namespace

std::vector<std::string> find_fixtures(std::span<const std::string> paths) {
  std::vector<std::string> fixtures;
  std::set<std::string> seen;
  for (const std::string& path : paths) {
    if (!fs::exists(path)) throw Invalid("{} does not exist; name fixture files, or folders that hold them", path);
    std::vector<std::string> found;
    if (!fs::is_directory(path)) found.push_back(path);
    for (auto entry = found.empty() ? fs::recursive_directory_iterator(path) : fs::recursive_directory_iterator();
         entry != end(entry); ++entry) {
      if (entry->is_directory() && is_output_folder(entry->path())) entry.disable_recursion_pending();
      if (entry->path().native().ends_with(kFixtureSuffix)) found.push_back(entry->path());
    }
    if (found.empty()) throw Invalid("{} holds no fixture; their names end in .fixture.json", path);
    std::ranges::sort(found);
    for (std::string& fixture : found) {
      if (seen.insert(fs::absolute(fixture).lexically_normal()).second) fixtures.push_back(std::move(fixture));
    }
  }
  return fixtures;
}

Replay replay(const std::string& fixture, const ReplayOptions& options, const std::optional<std::string>& out) {
  const double began = steady_seconds();
  const Document document = Document::read(fixture);
  const Node root(document);
  root.allow_keys({"$schema", "description", "manifest", "machine", "args", "expect"});
  const bool is_new = options.update && !root.json().contains("expect");
  int wanted_exit = 0;
  if (!is_new) {
    root["expect"].allow_keys({"exit", "report", "mentions"});
    if (const auto exit = root["expect"].find("exit")) wanted_exit = static_cast<int>(exit->integer(0, 255));
  }

  const TemporaryFolder folder;
  Options run = options_of(root, options.parse);
  run.out = out.value_or(folder.path() + "/out");
  const Ending ending = run_fixture(std::move(run), out ? Reports::in_files : Reports::json_in_memory);

  // Read again, for the order of its keys.
  const std::string text = read_text(fixture);
  const Json expect = is_new ? Json::object() : Json::parse(text, nullptr, true, /*ignore_comments=*/true)["expect"];
  Match result = is_new ? Match{{"it expected nothing"}, usual_expectation(ending.report)}
                        : match_expectation(expect, wanted_exit, ending);
  if (const auto mentions = is_new ? std::nullopt : root["expect"].find("mentions"))
    match_mentions(*mentions, ending.report, result);

  Replay replayed{fixture, std::move(result.differences)};
  if (!replayed.differences.empty()) {
    replayed.reasons = reasons_for_other_routes(expect, ending.report);
    // A manifest that has stopped loading is a mistake, and updating would throw away all that was expected of it.
    replayed.updated = options.update && caught_signal() == 0 &&
                       (is_new || ending.exit == wanted_exit || ending.exit != static_cast<int>(Verdict::invalid));
    if (replayed.updated) replace_file(fs::canonical(fixture), with_expectation(text, result.updated));
  }
  replayed.seconds = steady_seconds() - began;
  return replayed;
}

}  // namespace triroute
