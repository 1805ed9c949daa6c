#include "manifest/manifest.hpp"

#include <algorithm>
#include <filesystem>

#include "core/parse.hpp"
#include "core/text.hpp"
#include "manifest/job_order.hpp"
#include "manifest/job_reader.hpp"
#include "manifest/values.hpp"

namespace triroute {
namespace {

constexpr std::size_t kMostJobs = 1'000'000;

std::pair<std::string, std::string> split_setting(std::string_view option, const std::string& text,
                                                  std::string_view form) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos || equals == 0) throw Invalid("{} {}: expected {}", option, text, form);
  return {text.substr(0, equals), text.substr(equals + 1)};
}

Vars read_vars(const Node& root, const std::vector<std::string>& settings) {
  Vars vars;
  if (const auto block = root.find("vars")) {
    for (const auto& [name, value] : block->members()) {
      if (name.empty() || name.find_first_of("{}=,") != std::string::npos)
        value.fail("a variable's name cannot be empty or hold {{ }} = or a comma");
      if (std::ranges::count(kKeywords<Placeholder>, name) > 0)
        value.fail("{{{}}} is a placeholder already; give the variable another name", name);
      vars[name] = value.raw_text();
    }
  }
  for (const std::string& setting : settings) {
    const auto [name, value] = split_setting("--set", setting, "VAR=VALUE");
    if (!vars.contains(name)) {
      std::vector<std::string> known;
      for (const auto& variable : vars) known.push_back(variable.first);
      throw Invalid(R"(--set {}: the manifest's "vars" has no "{}"; {})", setting, name, suggest(name, known));
    }
    vars[name] = value;
  }
  return vars;
}

std::optional<Placed<Quantity>> parse_target(const std::string& text, const std::string& place, Dimension dimension) {
  if (lowercase(trim(text)) == "none") return std::nullopt;
  return positive_quantity(text, place, dimension);
}

Targets read_targets(const Node& node) {
  node.allow_keys({"deadline", "energy", "objective", "max_failed", "energy_devices", "energy_basis"});
  Targets targets;
  if (const auto deadline = node.find("deadline"))
    targets.deadline = parse_target(deadline->text(), deadline->place(), Dimension::time);
  if (const auto energy = node.find("energy"))
    targets.energy = parse_target(energy->text(), energy->place(), Dimension::energy);
  if (const auto objective = node.find("objective")) targets.objective = objective->keyword<Objective>();
  if (const auto most = node.find("max_failed")) targets.max_failed = most->integer(0, kMostItems);
  if (const auto devices = node.find("energy_devices")) targets.energy_devices = read_selectors(*devices);
  if (const auto basis = node.find("energy_basis")) {
    targets.measured_energy = basis->choice(keywords("modelled", "measured")) == 1;
    targets.modelled_energy = !targets.measured_energy;
  }
  return targets;
}

void override_targets(Targets& targets, const Overrides& overrides) {
  if (overrides.deadline) targets.deadline = parse_target(*overrides.deadline, "--deadline", Dimension::time);
  if (overrides.energy) targets.energy = parse_target(*overrides.energy, "--energy", Dimension::energy);
  if (const auto& word = overrides.objective) {
    const auto objective = parse_keyword<Objective>(*word);
    if (!objective) throw Invalid("--objective: unknown value \"{}\"; {}", *word, suggest(*word, kKeywords<Objective>));
    targets.objective = *objective;
  }
}

PowerTable read_power(const Node& node) {
  PowerTable table;
  for (const auto& [device, entry] : node.members()) {
    entry.allow_keys({"idle", "active"});
    const Power power{.idle = *convert(read_quantity(entry["idle"], Dimension::power), "W"),
                      .active = *convert(read_quantity(entry["active"], Dimension::power), "W")};
    if (power.active < power.idle || power.active == 0) {
      entry["active"].fail("this is all that the busy device draws, so it has to be above zero and at least \"idle\"");
    }
    if (!table.try_emplace(lowercase(device), Placed<Power>{power, entry.place()}).second)
      entry.fail("this device is given twice; keep one");
  }
  return table;
}

void apply_pins(std::vector<Job>& jobs, const JobIds& ids, const std::vector<std::string>& pins) {
  // A pin on one job outranks a pin on all, whichever was typed first.
  for (const bool on_all : {true, false}) {
    for (const std::string& pin : pins) {
      const auto [id, list] = split_setting("--pin", pin, "JOB=SELECTOR, such as classify=cpu or '*=gpu'");
      if ((id == "*") != on_all) continue;
      const std::string place = "--pin " + pin;
      std::vector<Selector> selectors;
      for (const std::string_view word : split_at(list, ',')) selectors.push_back({lowercase(trim(word)), place});
      for (Job& job : on_all ? std::span(jobs) : std::span(&jobs[ids.require(id, place)], 1)) job.devices = selectors;
    }
  }
}

std::string read_name(const Node& root, const std::string& path) {
  const auto given = root.find("name");
  if (!given) {
    const std::string stem = std::filesystem::path(path).stem();
    return stem.starts_with('.') ? "run" + stem : stem;
  }
  std::string name = given->text();
  if (name.empty() || name.starts_with('.') || name.find('/') != std::string::npos) {
    given->fail("the name becomes a folder's, so it cannot be empty, start with a dot or hold a slash");
  }
  return name;
}

}  // namespace

Manifest read_manifest(const std::string& path, const Overrides& overrides) {
  Document document = Document::read(path);
  const Node root(document);
  root.allow_keys({"$schema", "name", "description", "vars", "targets", "power", "jobs"});
  document.vars = read_vars(root, overrides.vars);

  Manifest manifest{.name = read_name(root, path), .folder = document.folder};
  if (const auto targets = root.find("targets")) manifest.targets = read_targets(*targets);
  override_targets(manifest.targets, overrides);
  if (const auto power = root.find("power")) manifest.power = read_power(*power);
  if (overrides.power_file) manifest.power = read_power_file(*overrides.power_file);

  const std::vector<Node> nodes = root["jobs"].elements();
  if (nodes.empty()) root["jobs"].fail("the list is empty; `triroute init` writes a manifest to start from");
  if (nodes.size() > kMostJobs)
    root["jobs"].fail("over the limit of {}; make alike jobs the items of one", counted(kMostJobs, "job"));
  const JobIds ids(nodes);
  std::vector<Job> jobs;
  jobs.reserve(nodes.size());
  for (const Node& node : nodes) jobs.push_back(read_job(node, ids));
  apply_pins(jobs, ids, overrides.pins);

  std::vector<int> wanted;
  wanted.reserve(overrides.jobs.size());
  for (const std::string& id : overrides.jobs) wanted.push_back(ids.require(id, "--job " + id));
  std::tie(manifest.jobs, manifest.left_out) = order_jobs(std::move(jobs), wanted);
  manifest.targets.per_item_energy =
      std::ranges::any_of(manifest.jobs, [](const Job& job) { return job.targets.energy_per_item.has_value(); });
  return manifest;
}

PowerTable read_power_file(const std::string& path) {
  const Document document = Document::read(path);
  const Node root(document);
  if (!root.find("power")) return read_power(root);
  root.allow_keys({"power"});
  return read_power(root["power"]);
}

double in_unit(const Placed<Quantity>& quantity, std::string_view unit) {
  if (const auto value = convert(quantity.value, unit)) return *value;
  throw Invalid("{}: this machine counts in {}, which {} do not convert to; give it in {}, or {} --machine",
                quantity.place, unit, quantity.value.unit, unit,
                unit == "s" || unit == "J" ? "name a simulated machine with" : "drop");
}

}  // namespace triroute
