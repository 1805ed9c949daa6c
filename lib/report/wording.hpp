// What the terminal, the summary, the page and junit.xml all say alike.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "report/report.hpp"

namespace triroute {

/// "PASS", "REFUSED".
std::string_view verdict_word(Verdict verdict);

/// The verdict's cause, and what became of the results. It holds no text of the user's.
std::string headline(const RunReport& report);

/// "998 of 1,000 items VERB", and what --resume added.
std::string progress_text(const RunReport& report, std::string_view verb);

/// With its job and item first, where it is about one.
std::string error_text(const Message& error);

/// The check's name, with its job's where it has one.
std::string check_title(const Check& check);

/// At most `most` checks, in their order. Those that failed are the last to go.
std::vector<const Check*> foremost_checks(std::span<const Check> checks, std::size_t most);

/// One row for each job and route, however many slots it ran on.
std::vector<RouteRow> merge_slots(std::span<const RouteRow> routes);

/// Empty where the value is not known.
std::string shown(std::optional<double> value, std::string_view unit);

/// About `bytes` of `text`: its start and its end, since a command's last words matter most.
std::string shortened(std::string_view text, std::size_t bytes);

template <typename Values>
auto first_few(const Values& values, std::size_t most) {
  return std::span(values).first(std::min(values.size(), most));
}

}  // namespace triroute
