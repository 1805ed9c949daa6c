#include "report/json_output.hpp"
#include "report/json_values.hpp"

namespace triroute {
namespace {

using namespace json_values;

Json entry_json(const SupportEntry& entry) {
  Object object;
  object("operation", text(entry.operation))("data_type", text_or_null(entry.data_type))("supported",
                                                                                         !entry.implementation.empty());
  return object("implementation", text_or_null(entry.implementation))("reason", text_or_null(entry.reason));
}

Json unit_json(const std::vector<Property>& properties) {
  Object object;
  for (const auto& [name, value] : properties) {
    const auto* words = std::get_if<std::string>(&value);
    object(name, words != nullptr ? text(*words) : Json(std::get<std::int64_t>(value)));
  }
  return object;
}

Json roofline_json(const Roofline& roofline, bool simulated) {
  Object peaks;
  Object balances;
  for (const auto& [precision, peak] : roofline.peak) {
    peaks(name_of(precision), number(peak));
    balances(name_of(precision), number(balance(roofline, precision)));
  }
  Object object;
  object("basis", simulated ? "datasheet" : "measured")("peak", peaks)("bandwidth", number(roofline.bandwidth));
  return object("link", number(roofline.link))("launch", number(roofline.launch))("balance", balances);
}

Json meter_json(const ProbeReport::Processor& processor, const ProbeReport& report) {
  const MeterStatus& status = processor.meter;
  if (!status.meter) return {};
  const int within = processor.power.within;
  Object object;
  object("name", text(status.meter->name))("scope", text(status.meter->scope))("period", number(status.meter->period));
  object("resolution", number(status.resolution))("idle_power", number(status.idle));
  return object("within", within >= 0 ? text(report.processors[within].device.id) : Json());
}

Json mode_json(std::optional<bool> mode) { return mode ? Json(*mode ? "enabled" : "disabled") : Json(); }

Json processor_json(const ProbeReport::Processor& processor, const ProbeReport& report) {
  const bool simulated = report.simulated;
  const Device& device = processor.device;
  Object object;
  object("id", text(device.id))("class", name_of(device.device_class))("name", text(device.name))("slots",
                                                                                                  device.slots);
  object("memory", device.memory > 0 ? Json(device.memory) : Json())("pci_address", text_or_null(device.pci_address));
  object("energy_basis", name_of(processor.power.basis))("meter", meter_json(processor, report));
  Json problem;
  if (!simulated && !processor.meter.meter)
    problem = Object()("problem", text(processor.power.problem))("fix", text(processor.meter_fix()));
  object("meter_problem", problem)("ecc", mode_json(processor.meter.ecc))("mig", mode_json(processor.meter.mig));
  return object("runtimes", list(processor.runtimes, [&](const ProbeReport::Runtime& runtime) -> Json {
                  const Description& description = runtime.description;
                  Object entry;
                  entry("runtime", description.runtime)("driver", text_or_null(description.driver));
                  entry("precisions", list(description.precisions, name_of<Precision>))(
                      "units", list(description.units, unit_json));
                  entry("roofline", runtime.roofline ? roofline_json(*runtime.roofline, simulated) : Json());
                  return entry("support", list(runtime.support, entry_json));
                }));
}

Json ability_json(const ProbeReport::Ability& ability) {
  Object object;
  object("device", text(ability.device))("runtime", ability.runtime)("supported", ability.obstacles.empty());
  return object("obstacles", list(ability.obstacles, text))("operations", list(ability.operations, entry_json));
}

Json port_json(const nn::Port& port) { return Object()("name", text(port.name))("type", text_or_null(port.type)); }

Json subject_json(const ProbeReport::Subject& subject) {
  Object object;
  object("job", text(subject.name))("sha256", text_or_null(subject.model_sha256));
  object("inputs", list(subject.inputs, port_json))("outputs", list(subject.outputs, port_json));
  return object("support", list(subject.abilities, ability_json));
}

}  // namespace

std::string to_json(const ProbeReport& report) {
  Object root;
  root("format", 1)("simulated", report.simulated);
  root("devices", list(report.processors,
                       [&](const ProbeReport::Processor& processor) { return processor_json(processor, report); }));
  root("jobs", list(report.subjects, subject_json));
  root("notices", list(report.notes, [](const ProbeReport::Note& note) -> Json {
         return Object()("subject", text(note.subject))("problem", text(note.problem))("fix", text(note.fix));
       }));
  return document(root);
}

}  // namespace triroute
