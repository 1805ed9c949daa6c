#include "manifest/machine.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "manifest/job_reader.hpp"
#include "manifest/values.hpp"

namespace triroute {
namespace {

/// Large enough for any machine, and small enough that sums over every item stay finite.
constexpr double kLargestCost = 1e100;
constexpr int kMostSlots = 4096;

double read_cost_number(const Node& node) { return node.number(0, kLargestCost); }

double cost_or_zero(const Node& node, std::string_view key) {
  const auto value = node.find(key);
  return value ? read_cost_number(*value) : 0;
}

double read_rate(const Node& node) { return node.number(1, kLargestCost); }

double bytes_or_zero(const Node& node, std::string_view key) {
  const auto value = node.find(key);
  if (!value) return 0;
  return value->is_number() ? value->number(0, 1e18) : *convert(read_quantity(*value, Dimension::size), "B");
}

Units read_units(const Node& node) {
  node.allow_keys({"time", "energy"});
  Units units;
  const auto read = [&](std::string_view key, Dimension dimension, std::string& unit) {
    const auto given = node.find(key);
    if (!given) return;
    const std::string word = given->text();
    unit = at_place(given->place(), [&] { return parse_unit(word, dimension); });
  };
  read("time", Dimension::time, units.time);
  read("energy", Dimension::energy, units.energy);
  return units;
}

bool says_unknown(const Node& node) { return node.is_string() && lowercase(node.text()) == "unknown"; }

StatedCost read_cost(const Node& node) {
  node.allow_keys(
      {"setup", "time", "setup_energy", "energy", "memory", "slots", "lanes", "runtime", "precision", "work"});
  const bool timed = !says_unknown(node["time"]);
  StatedCost cost{.setup = cost_or_zero(node, "setup"),
                  .time = timed ? read_cost_number(node["time"]) : 0,
                  .setup_energy = cost_or_zero(node, "setup_energy"),
                  .energy = cost_or_zero(node, "energy"),
                  .memory = bytes_or_zero(node, "memory"),
                  .timed = timed};
  if (const auto slots = node.find("slots")) cost.slots = slots->integer(1, kMostSlots);
  if (const auto lanes = node.find("lanes")) cost.lanes = lanes->integer(1, kMostSlots);
  if (const auto runtime = node.find("runtime")) cost.runtime = kRuntimes[runtime->choice(kRuntimes)];
  if (const auto precision = node.find("precision")) cost.precision = precision->keyword<Precision>();
  if (const auto work = node.find("work")) cost.work = lowercase(work->text());
  return cost;
}

Roofline read_datasheet(const Node& node, const Units& units) {
  if (!convert({1, "s"}, units.time))
    node.fail("a datasheet gives rates per second, but this machine counts in {}; use \"costs\"", units.time);
  if (!node.find("active_power")) node.fail("a datasheet needs \"active_power\", the busy device's draw; add it");
  Roofline sheet{.bandwidth = read_rate(node["bandwidth"]),
                 .launch = cost_or_zero(node, "launch") * *convert({1, units.time}, "s")};
  node["peak"].allow_keys({}, kKeywords<Precision>);
  for (const auto& [precision, rate] : node["peak"].members())
    sheet.peak[*parse_keyword<Precision>(precision)] = read_rate(rate);
  if (sheet.peak.empty()) node["peak"].fail(R"(give operations per second by precision, such as {{"f32": 6.8e12}})");
  if (const auto link = node.find("link")) sheet.link = read_rate(*link);
  return sheet;
}

std::map<std::string, std::vector<std::string>> read_operators(const Node& node) {
  if (node.is_object()) node.allow_keys({}, kRuntimes);
  std::map<std::string, std::vector<std::string>> lists;
  for (const auto& [runtime, list] : node.is_object() ? node.members() : std::vector{std::pair(std::string(), node)}) {
    std::vector<std::string>& names = lists[runtime];
    for (const Node& name : list.elements()) names.push_back(lowercase(name.text()));
  }
  return lists;
}

class MachineReader {
 public:
  explicit MachineReader(const Manifest* manifest) {
    if (manifest == nullptr) return;
    ids_.emplace(manifest->jobs, manifest->left_out);
    jobs_ = manifest->jobs;
  }

  Machine read(const Node& root) {
    root.allow_keys({"$schema", "name", "description", "units", "join", "devices", "transfers"});
    machine_.join = cost_or_zero(root, "join");
    if (const auto units = root.find("units")) machine_.units = read_units(*units);
    for (const Node& device : root["devices"].elements()) machine_.devices.push_back(read_device(device));
    if (machine_.devices.empty())
      root["devices"].fail(R"(the list is empty; add a device such as {{"id": "cpu", "class": "cpu"}})");
    if (const auto transfers = root.find("transfers")) {
      for (const Node& transfer : transfers->elements()) read_transfer(transfer);
    }
    return std::move(machine_);
  }

 private:
  std::string known_job(std::string id, const Node& node) const {
    // Naming the place takes longer than looking.
    if (ids_ && !ids_->find(id)) ids_->require(id, node.place());
    return id;
  }

  bool is_abstract(const std::string& id) const {
    const std::optional<int> position = ids_ ? ids_->find(id) : std::nullopt;
    return position && *position < std::ssize(jobs_) && jobs_[*position].work.kind() == Kind::abstract;
  }

  void read_transfer(const Node& node) {
    node.allow_keys({"from", "to", "time"});
    std::pair jobs{known_job(node["from"].text(), node["from"]), known_job(node["to"].text(), node["to"])};
    if (!machine_.transfers.try_emplace(std::move(jobs), read_cost_number(node["time"])).second) {
      node.fail("duplicate transfer between these two jobs; keep one");
    }
  }

  Fault read_fault(const Node& node) const {
    node.allow_keys({"job", "runtime", "after_items", "effect", "factor", "count"});
    Fault fault{.effect = node["effect"].keyword<Effect>()};
    if (const auto job = node.find("job")) fault.job = known_job(job->text(), *job);
    if (const auto after = node.find("after_items")) fault.after_items = after->integer(0, kMostItems);
    if (fault.effect == Effect::slow) fault.factor = node["factor"].number(1, 1e12);
    if (const auto runtime = node.find("runtime")) fault.runtime = kRuntimes[runtime->choice(kRuntimes)];
    if (const auto count = node.find("count")) {
      if (fault.effect != Effect::error && fault.effect != Effect::corrupt)
        count->fail(R"(only "error" and "corrupt" end after a count of items; remove it)");
      fault.count = count->integer(1, kMostItems);
    }
    return fault;
  }

  std::string read_id(const Node& node) const {
    std::string id = lowercase(trim(node.text()));
    if (id.empty() || id.find_first_of("/,") != std::string::npos)
      node.fail("an id cannot be empty or hold a slash or a comma");
    if (std::ranges::count(machine_.devices, id, &MachineDevice::id) > 0)
      node.fail("duplicate device \"{}\"; give each its own id", id);
    return id;
  }

  void read_costs(const Node& node, MachineDevice& device) const {
    const std::vector<std::pair<std::string, Node>> entries = node.members();
    device.costs.reserve(entries.size());
    for (const auto& [job, entry] : entries) {
      std::vector<StatedCost>& costs = device.costs[known_job(job, entry)];
      for (const Node& element : entry.one_or_many()) {
        StatedCost cost = read_cost(element);
        // An abstract job stands for whatever work was measured.
        if (!cost.work.empty() && is_abstract(job)) cost.work.clear();
        const auto same_route = [&](const StatedCost& other) {
          return other.runtime == cost.runtime && other.precision == cost.precision;
        };
        if (std::ranges::any_of(costs, same_route))
          element.fail(R"(duplicate cost; tell them apart by "runtime" or "precision")");
        costs.push_back(cost);
      }
    }
  }

  MachineDevice read_device(const Node& node) const {
    node.allow_keys({"id", "name", "class", "slots", "memory", "idle_power", "active_power", "energy", "costs", "peak",
                     "bandwidth", "link", "launch", "operators", "precisions", "faults"});
    MachineDevice device{.id = read_id(node["id"]),
                         .name = node.find("name") ? node["name"].text() : "simulated",
                         .device_class = node["class"].keyword<DeviceClass>(),
                         .memory = bytes_or_zero(node, "memory"),
                         .idle_power = cost_or_zero(node, "idle_power")};
    if (const auto named = parse_keyword<DeviceClass>(device.id.substr(0, 3)); named && named != device.device_class) {
      node["class"].fail("the id \"{}\" says that this is a {}; change one of them", device.id, name_of(*named));
    }
    if (const auto slots = node.find("slots")) device.slots = slots->integer(1, kMostSlots);
    if (const auto active = node.find("active_power"))
      device.active_power = active->number(device.idle_power, kLargestCost);
    if (const auto energy = node.find("energy")) {
      if (!says_unknown(*energy)) energy->fail(R"(a device's energy can only be "unknown"; figures go in its "costs")");
      device.energy_known = false;
    }
    if (const auto costs = node.find("costs")) read_costs(*costs, device);
    if (node.find("peak") || node.find("bandwidth") || node.find("link") || node.find("launch")) {
      device.datasheet = read_datasheet(node, machine_.units);
    }
    if (const auto operators = node.find("operators")) device.operators = read_operators(*operators);
    if (const auto precisions = node.find("precisions")) {
      for (const Node& precision : precisions->one_or_many())
        device.precisions.push_back(precision.keyword<Precision>());
      if (device.precisions.empty()) precisions->fail("the list is empty; name a precision, or leave the key out");
    }
    if (const auto faults = node.find("faults")) {
      for (const Node& fault : faults->elements()) device.faults.push_back(read_fault(fault));
    }
    return device;
  }

  std::optional<JobIds> ids_;
  std::span<const Job> jobs_;
  Machine machine_;
};

}  // namespace

Machine read_machine(const std::string& path, const Manifest* manifest) {
  const Document document = Document::read(path);
  return MachineReader(manifest).read(Node(document));
}

}  // namespace triroute
