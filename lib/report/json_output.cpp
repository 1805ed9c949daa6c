#include "report/json_output.hpp"

#include "report/gate_json.hpp"
#include "report/run_json.hpp"

namespace triroute {
namespace {

using namespace json_values;

constexpr int kFormat = 1;

Object route_id(const RouteName& name) {
  Object object;
  object("device", text(name.device))("runtime", name.runtime)("precision", text_or_null(name.precision));
  object("holds", text_or_null(name.holds))("label", text(name.label));
  return object;
}

Object planned_route(const RouteRow& row) {
  Object object;
  object("job", text(row.name.job))("device", text(row.name.device))("runtime", row.name.runtime);
  object("precision", row.name.precision)("implementation", text(row.name.implementation))(
      "holds", text_or_null(row.name.holds));
  object("label", text(row.name.label));
  object("items", row.items)("slot", row.slot)("lanes", row.lanes)("start", number(row.start))("finish",
                                                                                               number(row.finish));
  object("transfer", number(row.transfer))("energy", number(row.energy));
  return object;
}

Json roofline_json(const RooflinePoint& point) {
  Object object;
  object("intensity", number(point.intensity))("rate", number(point.rate));
  return object("peak", number(point.peak))("bandwidth", number(point.bandwidth));
}

Json ran_route(const RouteRow& row) {
  Object object = planned_route(row);
  object("energy_basis", name_of(row.energy_basis))("energy_per_item", number(row.energy_per_item));
  object("verified", row.verified)("divergent", row.divergent)("fallbacks", row.fallbacks)("errors", row.errors);
  object("roofline_share", number(row.roofline_share))("roofline",
                                                       row.roofline ? roofline_json(*row.roofline) : Json());
  return object("operations_per_joule", number(row.operations_per_joule));
}

Json types(const std::vector<TensorType>& all) {
  return list(
      all, [](const TensorType& type) -> Json { return Object()("dtype", name_of(type.dtype))("shape", type.shape); });
}

Json shape_of(const Decision& decision) {
  Object shape;
  shape("kind", name_of(decision.kind))("items", decision.items)("work", decision.work);
  if (!decision.model_sha256.empty()) shape("sha256", decision.model_sha256);
  if (decision.inputs) shape("inputs", types(*decision.inputs));
  if (const auto& demand = decision.demand) {
    shape("results", types(demand->results))("operations", number(demand->operations))("memory_bytes",
                                                                                       number(demand->memory_bytes));
  }
  return shape;
}

Json support_of(const Consideration& way, bool& has_cost) {
  Object object = route_id(way.name);
  object("supported", way.supported)("allowed", way.allowed)("items", way.items)("reason", text(way.reason));
  has_cost = way.supported && way.allowed;
  if (!has_cost) return object;
  object("implementation", text(way.name.implementation))("bound", way.bound ? Json(name_of(*way.bound)) : Json());
  object("run_time", way.whole_run ? number(way.whole_run->time) : Json());
  return object("run_energy", way.whole_run && way.energy_known ? number(way.whole_run->energy) : Json());
}

Json cost_of(const Consideration& way) {
  const Cost& cost = way.cost;
  Object object;
  object("basis", basis_of(cost.evidence))("source", name_of(cost.evidence));
  if (!cost.known()) return object;
  object("setup", number(cost.setup))("time", number(cost.time))("transfer", number(cost.transfer));
  object("setup_energy", way.energy_known ? number(cost.setup_energy) : Json())(
      "energy", way.energy_known ? number(cost.energy) : Json());
  object("energy_basis", basis_of(cost.energy_evidence));
  if (cost.samples == 0) return object;
  object("read", number(cost.read))("write", number(cost.write))("first_setup", number(cost.first_setup));
  return object("samples", cost.samples)("spread", number(cost.spread));
}

Json message_json(const Message& message) {
  Object object;
  object("job", text_or_null(message.job))("item", message.item ? text(*message.item) : Json());
  object("index", message.index ? Json(*message.index) : Json())("device", text_or_null(message.device));
  return object("message", text(message.text));
}

Json nearest(const PlanReport& plan) {
  return list(plan.nearest, [](const Suggestion& targets) -> Json {
    return Object()("deadline", number(targets.deadline))("energy", number(targets.energy));
  });
}

Object heading(std::string_view verdict, const PlanReport& plan) {
  Object object;
  object("format", kFormat)("name", text(plan.name))("verdict", verdict)("simulated", plan.simulated);
  object("units", Object()("time", plan.units.time)("energy", plan.units.energy))("objective", name_of(plan.objective));
  return object;
}

Json check_json(const Check& check) {
  Object object;
  object("name", check.name)("limit", number(check.limit))("value", number(check.value))("over", number(check.over));
  object("unit", text_or_null(check.unit))("at_least", check.at_least);
  object("status", name_of(check.status))("within_noise", check.within_noise)("detail", text(check.detail));
  if (!check.job.empty()) object("job", text(check.job));
  return object;
}

Json items_of(const RunReport& report) {
  const exec::Tally& tally = report.tally;
  Object items;
  items("total", report.total_items)("completed", tally.completed)("verified", tally.verified);
  items("failed", tally.failed + tally.wrong + tally.upstream)("failed_upstream", tally.upstream);
  return items("reused", tally.reused)("published", report.published ? tally.completed : 0);
}

Json device_energy(const DeviceEnergy& entry, std::span<const Device> devices) {
  Object object;
  object("device", text(devices[entry.device].id))("value", number(entry.value))("basis", name_of(entry.basis));
  Object meter;
  if (entry.meter)
    meter("name", text(entry.meter->name))("scope", text(entry.meter->scope))("period", number(entry.meter->period));
  object("meter", entry.meter ? Json(meter) : Json())("within",
                                                      entry.within ? text(devices[*entry.within].id) : Json());
  return object("uncertainty", entry.value ? number(entry.uncertainty) : Json())("note", text_or_null(entry.note));
}

Json energy_of(const RunReport& report) {
  const EnergyAccount& account = report.energy;
  Object energy;
  energy("value", number(account.total))("predicted", number(report.plan.energy.value));
  energy("basis", name_of(account.devices.empty() ? report.plan.energy_basis : account.basis));
  energy("uncertainty", account.total ? number(account.uncertainty) : Json());
  energy("per_item", account.total ? number(*account.total / report.tally.completed) : Json());
  energy("devices",
         list(account.devices, [&](const DeviceEnergy& entry) { return device_energy(entry, report.devices); }));
  std::size_t job = 0;
  return energy("jobs", list(account.jobs, [&](const JobEnergy& entry) -> Json {
                  return Object()("job", text(report.plan.decisions.at(job++).job))("basis", name_of(entry.basis))(
                      "per_item", number(entry.per_item));
                }));
}

Json move_json(const MoveRow& move) {
  Object object;
  object("job", text(move.from.job))("time", number(move.time))("items", move.items);
  return object("from", route_id(move.from))("to", route_id(move.to))("cause", move.forced ? "dropped" : "late");
}

Json frontier_json(const FrontierPoint& entry) {
  Object items;
  for (const auto& [device, count] : entry.items_by_device) items(device, count);
  return Object()("time", number(entry.point.time))("energy", number(entry.point.energy))("items", items);
}

Json prediction(const Prediction& figure, std::string_view basis) {
  return Object()("value", number(figure.value))("lower_bound", number(figure.lower_bound))(
      "limit", number(figure.limit))("basis", basis);
}

/// Writes `rest` up to its empty list `key`, and then `values` one at a time, since a tree of them all would take many
/// times the memory of the report.
template <typename Values, typename Convert>
void write_list(std::string_view& rest, std::string_view key, const Values& values, Convert convert,
                const TextSink& sink) {
  const std::string opening = fmt::format("\n  \"{}\": [", key);
  const std::size_t position = rest.find(opening) + opening.size();
  sink(rest.substr(0, position));
  rest.remove_prefix(position);
  for (const auto& value : values) {
    std::string indented = &value == values.data() ? "" : ",";
    const std::string element = document(convert(value));
    for (std::size_t start = 0, end = 0; start < element.size(); start = end + 1) {
      end = element.find('\n', start);
      indented.append("\n    ").append(element, start, end - start);
    }
    sink(indented);
  }
  if (!values.empty()) sink("\n  ");
}

template <typename Convert>
void write_document(const std::string& outline, std::span<const RouteRow> routes, Convert route_json,
                    const PlanReport& plan, const TextSink& sink) {
  std::string_view rest = outline;
  write_list(rest, "routes", routes, route_json, sink);
  write_list(rest, "decisions", plan.decisions, [&](const Decision& each) { return decision_json(each, plan); }, sink);
  sink(rest);
}

Json shard_json(const ShardRow& row) {
  Object object;
  object("index", row.index ? Json(*row.index) : Json())("folder", text(row.folder))("host", text_or_null(row.host));
  object("verdict", name_of(row.verdict))("items", row.items)("time", number(row.time))("energy", number(row.energy));
  return object("attempts", row.attempts);
}

}  // namespace

Json decision_json(const Decision& decision, const PlanReport& plan) {
  Json support = Json::array();
  Object measured;
  Object moving;
  for (const Consideration& way : decision.considered) {
    bool has_cost = false;
    support.push_back(support_of(way, has_cost));
    if (!has_cost) continue;
    measured(way.name.label, cost_of(way));
    moving(way.name.label, way.cost.known() ? number(way.cost.setup + way.cost.transfer * decision.items) : Json());
  }
  Object transfers;
  for (const auto& [job, time] : decision.edge_transfers) transfers(job, number(time));
  Object data;
  data("location", list(decision.data, text))("input_bytes", number(decision.input_bytes))(
      "result_bytes", number(decision.result_bytes));
  data("setup_and_transfer", moving)("transfer_from", transfers);

  Object object;
  object("job", text(decision.job))("shape", shape_of(decision))("support", std::move(support))("data", data);
  object("time_target",
         Object()("limit", number(plan.time.limit))("job", number(decision.finish))("run", number(plan.time.value)));
  object("energy_target", Object()("limit", number(plan.energy.limit))("job", number(decision.energy))(
                              "run", number(plan.energy.value)));
  object("measured", measured)("reason", text(decision.reason));
  if (!decision.hint.empty()) object("hint", text(decision.hint));
  return object;
}

Json planned_routes_json(std::span<const RouteRow> routes) {
  return list(routes, [](const RouteRow& row) -> Json { return planned_route(row); });
}

Json ran_routes_json(std::span<const RouteRow> routes) { return list(routes, ran_route); }

Json run_outline_json(const RunReport& report) {
  const PlanReport& plan = report.plan;
  Object root = heading(name_of(report.verdict), plan);
  root("exit", report.exit_code())("items", items_of(report));
  Object time;
  time("value", number(report.time))("predicted", number(plan.time.value))("setup", number(report.setup_time));
  time("serial", number(report.serial_time))("attempts", report.attempts)("earlier", number(report.earlier_time));
  root("time", time("basis", plan.simulated ? "simulated" : "measured")("predicted_basis", plan.time_basis));
  root("energy", energy_of(report))("checks", list(report.checks, check_json))("routes", Json::array());
  add_gate(root, report.gate);
  root("moves", list(report.moves, move_json))("decisions", Json::array());
  root("errors", list(report.errors, message_json))("errors_left_out", report.errors_left_out)(
      "warnings", list(report.warnings, text));
  if (report.verdict == Verdict::refused)
    root("refusal",
         Object()("cause", name_of(plan.verdict))("binding", text_or_null(plan.binding))("nearest", nearest(plan)));
  root("devices", list(report.devices, [](const Device& device) -> Json {
         return Object()("id", text(device.id))("class", name_of(device.device_class))("name", text(device.name))(
             "slots", device.slots);
       }));
  if (report.shard) root("shard", Object()("index", report.shard->index)("count", report.shard->count));
  if (!report.shards.empty()) root("shards", list(report.shards, shard_json))("merge_time", number(report.merge_time));
  if (!plan.simulated) root("planning_time", number(plan.planning_time));
  return root;
}

void write_json(const RunReport& report, const TextSink& sink) {
  const std::string outline = document(run_outline_json(report));
  write_document(outline, report.routes, ran_route, report.plan, sink);
}

std::string to_json(const RunReport& report) {
  std::string json;
  write_json(report, [&](std::string_view text) { json += text; });
  return json;
}

void write_json(const PlanReport& report, const TextSink& sink) {
  Object root = heading(name_of(report.verdict), report);
  root("time", prediction(report.time, report.time_basis))("energy",
                                                           prediction(report.energy, name_of(report.energy_basis)));
  root("routes", Json::array())("decisions", Json::array());
  root("binding", text_or_null(report.binding))("nearest", nearest(report));
  if (report.frontier) root("frontier", list(*report.frontier, frontier_json));
  root("errors", list(report.errors, message_json))("warnings", list(report.warnings, text));
  const std::string outline = document(root("planning_time", number(report.planning_time)));
  write_document(outline, report.routes, planned_route, report, sink);
}

std::string failure_json(Verdict verdict, std::string_view message) {
  return document(Object()("format", kFormat)("verdict", name_of(verdict))(
      "errors", Json::array({message_json({std::string(message)})})));
}

}  // namespace triroute
