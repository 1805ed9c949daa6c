// Numbers with units, as people type and read them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace triroute {

enum class Dimension { time, energy, power, size };

struct Quantity {
  double value = 0;
  std::string unit;  ///< in its usual spelling
};

/// What a machine counts in. Only a simulated one differs from seconds and joules.
struct Units {
  std::string time = "s";
  std::string energy = "J";
};

/// Reads "30 s" or "1.5kJ". Throws Invalid with the cause and the fix; the caller adds the place.
Quantity parse_quantity(std::string_view text, Dimension dimension);

/// The usual spelling of a unit. Throws Invalid like `parse_quantity`.
std::string parse_unit(std::string_view text, Dimension dimension);

/// Nothing where the two do not convert, as ticks and seconds do not.
std::optional<double> convert(const Quantity& quantity, std::string_view unit);

/// About three digits, under the prefix that suits: "41 ms", "1.2 kJ", "11 ticks".
std::string format_quantity(double value, std::string_view unit);

/// As `format_quantity`, but never less than `value`, so that it can be used as a limit.
std::string format_limit(double value, std::string_view unit);

}  // namespace triroute
