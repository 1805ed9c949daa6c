#include "report/baseline.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "manifest/node.hpp"

namespace triroute {
namespace {

constexpr std::int64_t kNewestFormat = 1;
constexpr std::size_t kMismatchesListed = 10;

std::vector<Node> elements_of(const Node& node, std::string_view key) {
  const auto list = node.find(key);
  return list ? list->elements() : std::vector<Node>();
}

std::optional<double> figure_of(const Node& node, std::string_view key) {
  const auto figure = node.find(key);
  return figure ? std::optional(figure->number(0)) : std::nullopt;
}

Conditions read_conditions(const Node& root) {
  Conditions conditions{.simulated = root["simulated"].boolean(),
                        .units = {root["units"]["time"].raw_text(), root["units"]["energy"].raw_text()}};
  for (const Node& device : root["devices"].elements())
    conditions.devices[device["id"].raw_text()] = {device["name"].raw_text(), device["slots"].integer(0, INT32_MAX)};
  for (const Node& decision : root["decisions"].elements())
    conditions.items[decision["job"].raw_text()] = decision["shape"]["items"].integer(0, INT64_MAX);
  return conditions;
}

/// A report from before there were samples is its own only one.
std::vector<RunSample> read_samples(const Node& root) {
  std::vector<RunSample> samples;
  for (const Node& sample : elements_of(root, "samples"))
    samples.push_back({sample["time"].number(0), figure_of(sample, "setup").value_or(0), figure_of(sample, "energy")});
  if (!samples.empty()) return samples;
  return {{root["time"]["value"].number(0), figure_of(root["time"], "setup").value_or(0),
           figure_of(root["energy"], "value")}};
}

std::set<std::pair<std::string, std::string>> read_placements(const Node& root) {
  std::set<std::pair<std::string, std::string>> placements;
  for (const Node& route : root["routes"].elements()) {
    if (route["items"].number(0) == 0) continue;
    placements.emplace(route["job"].raw_text(), route.find("holds").value_or(route["device"]).raw_text());
  }
  // A device that the job had to leave was not one that it could run on.
  for (const Node& move : elements_of(root, "moves")) {
    const std::string left = move["from"]["device"].raw_text();
    if (move["cause"].raw_text() == "dropped" && left != move["to"]["device"].raw_text())
      placements.erase({move["job"].raw_text(), left});
  }
  return placements;
}

/// Says what differs between two tables, each entry as `show` words it.
template <typename Table, typename Show>
void compare_tables(std::string_view noun, const Table& there, const Table& here, const Show& show,
                    std::vector<std::string>& differences) {
  for (const auto& [name, entry] : there) {
    const auto found = here.find(name);
    const std::string now = found == here.end() ? "is absent" : "has " + show(found->second);
    if (now != "has " + show(entry))
      differences.push_back(fmt::format(R"({} "{}" had {} there, and {} here)", noun, name, show(entry), now));
  }
  for (const auto& [name, entry] : here) {
    if (!there.contains(name))
      differences.push_back(fmt::format(R"({} "{}" was absent there, and has {} here)", noun, name, show(entry)));
  }
}

}  // namespace

std::string meter_identity(std::string_view name, std::string_view scope) {
  return fmt::format("{}: {}", as_utf8(name), as_utf8(scope));
}

Baseline parse_baseline(std::string_view text, const std::string& name) {
  const std::string advice = "give the report.json that `triroute run` wrote";
  if (trim(text).empty()) throw Invalid("--baseline {}: the file is empty; {}", name, advice);
  const Document document = Document::parse(text, "--baseline " + name, "/");
  const Node root(document);
  const bool has_heading = root.is_object() && root.find("format") && root.find("verdict");
  if (!has_heading || root.find("binding") || root["verdict"].raw_text() == "fits")
    throw Invalid("--baseline {}: this is not the report of a run; {}", name, advice);
  if (root["format"].integer(1, INT32_MAX) > kNewestFormat)
    root["format"].fail("a later release of triroute wrote this report; upgrade, or make the baseline again");

  Baseline baseline{.verdict = root["verdict"].raw_text()};
  if (baseline.verdict != "pass") return baseline;
  baseline.resumed = figure_of(root["items"], "reused") > 0 || figure_of(root["time"], "attempts") > 1;
  baseline.conditions = read_conditions(root);
  baseline.samples = read_samples(root);
  baseline.placements = read_placements(root);
  baseline.energy_basis = root["energy"]["basis"].raw_text();
  for (const Node& device : elements_of(root["energy"], "devices")) {
    if (const auto meter = device.find("meter"))
      baseline.meters.insert(meter_identity((*meter)["name"].raw_text(), (*meter)["scope"].raw_text()));
  }
  return baseline;
}

std::vector<std::string> mismatches(const Baseline& baseline, const Conditions& here) {
  if (baseline.verdict != "pass") return {fmt::format(R"(it did not pass: its verdict is "{}")", baseline.verdict)};
  if (baseline.resumed) return {"it resumed an earlier run, so its time is not that of one run"};
  const Conditions& there = baseline.conditions;
  std::vector<std::string> differences;
  if (there.simulated != here.simulated) {
    differences.emplace_back(there.simulated ? "other hardware: it was simulated, and this run is real"
                                             : "other hardware: it was a real run, and this one is simulated");
  } else {
    const auto show = [](const Conditions::Hardware& device) {
      return fmt::format("{} of {}", counted(device.slots, "slot"), device.name);
    };
    compare_tables("other hardware: device", there.devices, here.devices, show, differences);
  }
  if (there.units.time != here.units.time || there.units.energy != here.units.energy) {
    differences.push_back(fmt::format("other units: it counts in {} and {}, and this run in {} and {}",
                                      there.units.time, there.units.energy, here.units.time, here.units.energy));
  }
  const auto show = [](std::int64_t items) { return counted(items, "item"); };
  compare_tables("other item counts: job", there.items, here.items, show, differences);
  if (differences.size() > kMismatchesListed + 1) {
    const std::size_t more = differences.size() - kMismatchesListed;
    differences.resize(kMismatchesListed);
    differences.push_back(fmt::format("and {} more", with_commas(more)));
  }
  return differences;
}

}  // namespace triroute
