#include <algorithm>
#include <cmath>
#include <map>

#include "core/text.hpp"
#include "report/table.hpp"
#include "report/terminal.hpp"

namespace triroute {
namespace {

constexpr const char* kDeep = "      ";

/// Operations down, data types across.
std::string support_table(std::span<const SupportEntry> entries) {
  std::vector<std::string> types;
  std::vector<std::string> operations;
  std::map<std::pair<std::string, std::string>, std::string> cells;
  for (const SupportEntry& entry : entries) {
    if (std::ranges::count(types, entry.data_type) == 0) types.push_back(entry.data_type);
    if (std::ranges::count(operations, entry.operation) == 0) operations.push_back(entry.operation);
    cells[{entry.operation, entry.data_type}] = entry.implementation.empty() ? "-" : entry.implementation;
  }
  Table table(std::string(types.size() + 1, 'l'), kDeep);
  std::vector<std::string> heading{"operation"};
  heading.insert(heading.end(), types.begin(), types.end());
  table.heading(heading);
  for (const std::string& operation : operations) {
    std::vector<std::string> row{operation};
    for (const std::string& type : types) row.push_back(cells[{operation, type}]);
    table.row(row);
  }
  return table.text();
}

/// Data types in which an operation runs alike share a row.
std::string operations_table(std::span<const SupportEntry> entries) {
  std::vector<SupportEntry> rows;
  for (const SupportEntry& entry : entries) {
    const auto alike = std::ranges::find_if(rows, [&](const SupportEntry& row) {
      return row.operation == entry.operation && row.implementation == entry.implementation &&
             row.reason == entry.reason;
    });
    if (alike == rows.end()) {
      rows.push_back(entry);
    } else if (alike->data_type != entry.data_type) {
      alike->data_type += ", " + entry.data_type;
    }
  }
  Table table("lll", kDeep);
  for (const SupportEntry& row : rows) {
    table.row(
        {row.operation, row.data_type, row.implementation.empty() ? "unsupported: " + row.reason : row.implementation});
  }
  return table.text();
}

std::string ports_table(const ProbeReport::Subject& subject) {
  Table table("lll");
  for (const nn::Port& port : subject.inputs) table.row({"input", port.name, port.type});
  for (const nn::Port& port : subject.outputs) table.row({"output", port.name, port.type});
  return table.text();
}

std::string unit_table(std::span<const Property> properties) {
  Table table("ll", kDeep);
  for (const auto& [name, value] : properties) {
    const auto* words = std::get_if<std::string>(&value);
    table.row({name, words != nullptr ? *words : with_commas(std::get<std::int64_t>(value))});
  }
  return table.text();
}

std::string roofline_text(const Roofline& roofline, bool simulated) {
  std::string out = fmt::format("{}roofline ({}): memory {:.1f} GB/s", kDeep, simulated ? "datasheet" : "measured",
                                roofline.bandwidth / 1e9);
  if (roofline.link) out += fmt::format(", link {:.4g} GB/s", *roofline.link / 1e9);
  if (roofline.launch > 0) out += ", launch " + format_quantity(roofline.launch, "s");
  Table table("lrl", std::string(kDeep) + "  ");
  for (const auto& [precision, peak] : roofline.peak) {
    table.row({std::string(name_of(precision)), with_commas(std::llround(peak / 1e9)) + " GOP/s",
               fmt::format("balance {:.1f} operations an element", balance(roofline, precision))});
  }
  return out + '\n' + table.text();
}

std::string meter_text(const ProbeReport::Processor& processor, const ProbeReport& report) {
  const MeterStatus& status = processor.meter;
  if (report.simulated) return {};
  if (!status.meter) {
    return fmt::format("\n{0}no meter: {1}\n{0}fix: {2}", kDeep, printable(processor.power.problem),
                       printable(processor.meter_fix()));
  }
  if (processor.power.within >= 0)
    return fmt::format(", within the meter of {}", printable(report.processors[processor.power.within].device.id));
  std::string out = fmt::format(" by {}, covering {}; updated every {}", status.meter->name,
                                printable(status.meter->scope), format_quantity(status.meter->period, "s"));
  if (status.resolution) out += fmt::format(", in counts of {:.3g} J", *status.resolution);
  if (status.idle) out += fmt::format("; {:.3g} W at rest", *status.idle);
  return out;
}

std::string processor_text(const ProbeReport::Processor& processor, const ProbeReport& report) {
  const Device& device = processor.device;
  std::string out = fmt::format("{}: {}, {}", printable(device.id), printable(device.name),
                                counted(device.slots, device.device_class == DeviceClass::cpu ? "core" : "slot"));
  if (device.memory > 0) out += ", " + format_quantity(device.memory, "B");
  for (const auto& [name, mode] : {std::pair("ECC", processor.meter.ecc), {"MIG", processor.meter.mig}}) {
    if (mode) out += fmt::format(", {} {}", name, *mode ? "enabled" : "disabled");
  }
  out += fmt::format("\n  energy: {}{}\n", name_of(processor.power.basis), meter_text(processor, report));
  for (const ProbeReport::Runtime& runtime : processor.runtimes) {
    const Description& description = runtime.description;
    std::vector<std::string> precisions;
    precisions.reserve(description.precisions.size());
    for (const Precision precision : description.precisions) precisions.emplace_back(name_of(precision));
    out += fmt::format("  {}/{}{}: {}\n", printable(device.id), description.runtime,
                       description.driver.empty() ? "" : " (" + printable(description.driver) + ")", join(precisions));
    if (runtime.roofline) out += roofline_text(*runtime.roofline, report.simulated);
    if (!report.subjects.empty()) continue;
    for (const std::vector<Property>& unit : description.units) out += unit_table(unit);
    const bool one_type_each = std::ranges::all_of(runtime.support, [&](const SupportEntry& entry) {
      return std::ranges::count(runtime.support, entry.operation, &SupportEntry::operation) == 1;
    });
    out += one_type_each ? operations_table(runtime.support) : support_table(runtime.support);
  }
  return out + '\n';
}

}  // namespace

std::string to_text(const ProbeReport& report) {
  std::string out = report.simulated ? "A simulated machine.\n\n" : "";
  for (const ProbeReport::Processor& processor : report.processors) out += processor_text(processor, report);
  for (const ProbeReport::Subject& subject : report.subjects) {
    out +=
        printable(subject.name) + (subject.model_sha256.empty() ? "" : " (sha256 " + subject.model_sha256 + ")") + '\n';
    out += ports_table(subject);
    for (const ProbeReport::Ability& ability : subject.abilities) {
      out += fmt::format(
          "  {}/{}: {}\n", printable(ability.device), ability.runtime,
          ability.obstacles.empty() ? "supported" : "unsupported: " + printable(join(ability.obstacles, "; ")));
      out += operations_table(ability.operations);
    }
    out += '\n';
  }
  for (const ProbeReport::Note& note : report.notes)
    out += fmt::format("{}: {}\n  {}\n", note.subject, note.problem, note.fix);
  return out;
}

}  // namespace triroute
