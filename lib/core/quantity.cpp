#include "core/quantity.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <vector>

#include "core/error.hpp"
#include "core/text.hpp"

namespace triroute {
namespace {

struct Unit {
  Dimension dimension;
  std::string_view name;
  std::string_view base;  ///< units with the same base convert
  double scale;
  bool shown;  ///< chosen when formatting
  std::string_view aliases;
};

// Within a base, the units that are shown go from small to large.
constexpr std::array<Unit, 25> kUnits{{
    {Dimension::time, "ns", "s", 1e-9, true, ""},
    {Dimension::time, "us", "s", 1e-6, true, " µs μs "},
    {Dimension::time, "ms", "s", 1e-3, true, " msec millisecond milliseconds "},
    {Dimension::time, "s", "s", 1, true, " sec secs second seconds "},
    {Dimension::time, "min", "s", 60, false, " mins minute minutes "},
    {Dimension::time, "h", "s", 3600, false, " hr hour hours "},
    {Dimension::time, "ticks", "ticks", 1, true, " tick "},
    {Dimension::energy, "uJ", "J", 1e-6, true, " µj μj "},
    {Dimension::energy, "mJ", "J", 1e-3, true, ""},
    {Dimension::energy, "J", "J", 1, true, " joule joules "},
    {Dimension::energy, "kJ", "J", 1e3, true, ""},
    {Dimension::energy, "Wh", "J", 3600, false, ""},
    {Dimension::energy, "kWh", "J", 3.6e6, false, ""},
    {Dimension::energy, "units", "units", 1, true, " unit "},
    {Dimension::power, "mW", "W", 1e-3, true, ""},
    {Dimension::power, "W", "W", 1, true, " watt watts "},
    {Dimension::power, "kW", "W", 1e3, true, ""},
    {Dimension::size, "B", "B", 1, true, " bytes "},
    {Dimension::size, "KiB", "B", 0x1p10, true, " k "},
    {Dimension::size, "MiB", "B", 0x1p20, true, " m "},
    {Dimension::size, "GiB", "B", 0x1p30, true, " g "},
    {Dimension::size, "TiB", "B", 0x1p40, true, " t "},
    {Dimension::size, "kB", "B", 1e3, false, ""},
    {Dimension::size, "MB", "B", 1e6, false, ""},
    {Dimension::size, "GB", "B", 1e9, false, ""},
}};

const Unit* find_unit(std::string_view name) {
  const auto unit = std::ranges::find(kUnits, name, &Unit::name);
  return unit == kUnits.end() ? nullptr : &*unit;
}

std::string unit_names(Dimension dimension) {
  std::vector<std::string> names;
  for (const Unit& unit : kUnits) {
    if (unit.dimension == dimension) names.emplace_back(unit.name);
  }
  return join(names);
}

std::string format_rounded(double value, std::string_view unit_name, double (*round)(double)) {
  int digits = 6;
  if (const Unit* given = find_unit(unit_name); given != nullptr && value != 0) {
    const double in_base = value * given->scale;
    const auto is_shown = [&](const Unit& unit) { return unit.base == given->base && unit.shown; };
    const Unit* best = &*std::ranges::find_if(kUnits, is_shown);
    for (const Unit& unit : kUnits) {
      if (is_shown(unit) && std::abs(in_base) >= unit.scale) best = &unit;
    }
    if (std::ranges::count_if(kUnits, is_shown) > 1) digits = 3;
    value = in_base / best->scale;
    unit_name = best->name;
  }
  if (!std::isfinite(value)) return fmt::format("{} {}", value, unit_name);
  const int whole_digits = value == 0 ? 1 : static_cast<int>(std::floor(std::log10(std::abs(value)))) + 1;
  const double scale = std::pow(10, std::max(0, digits - whole_digits));
  return fmt::format("{:.12g} {}", round(value * scale) / scale, unit_name);
}

}  // namespace

std::string parse_unit(std::string_view text, Dimension dimension) {
  const std::string word = lowercase(text);
  if (text.starts_with('M') && (word == "mj" || word == "mw")) {
    throw Invalid("\"{}\" could mean milli or mega; use one of: {}", text, unit_names(dimension));
  }
  for (const Unit& unit : kUnits) {
    const bool named = lowercase(unit.name) == word || unit.aliases.find(" " + word + " ") != std::string_view::npos;
    if (unit.dimension == dimension && named) return std::string(unit.name);
  }
  throw Invalid("unknown unit \"{}\"; use one of: {}", text, unit_names(dimension));
}

Quantity parse_quantity(std::string_view text, Dimension dimension) {
  const std::string_view usual = std::array{"s", "J", "W", "MiB"}[static_cast<int>(dimension)];
  text = trim(text);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || !std::isfinite(value) || value < 0) {
    throw Invalid(R"(expected a number that is not negative and a unit, such as "30 {}", found "{}")", usual, text);
  }
  std::string_view unit = trim(text.substr(end - text.data()));
  if (unit.starts_with("\u00a0")) unit.remove_prefix(2);
  if (unit.empty()) {
    throw Invalid(R"({0} has no unit; write "{0} {1}", or use one of: {2})", text, usual, unit_names(dimension));
  }
  if (unit.starts_with(',')) throw Invalid("the comma in \"{}\" is ambiguous; write 1500 or 1.5", text);
  return {value, parse_unit(unit, dimension)};
}

std::optional<double> convert(const Quantity& quantity, std::string_view unit) {
  if (quantity.unit == unit) return quantity.value;
  const Unit* from = find_unit(quantity.unit);
  const Unit* to = find_unit(unit);
  if (from == nullptr || to == nullptr || from->base != to->base) return std::nullopt;
  return quantity.value * from->scale / to->scale;
}

std::string format_quantity(double value, std::string_view unit) {
  return format_rounded(value, unit, [](double scaled) { return std::round(scaled); });
}

std::string format_limit(double value, std::string_view unit) {
  return format_rounded(value, unit, [](double scaled) { return std::ceil(scaled * (1 - 1e-12)); });
}

}  // namespace triroute
