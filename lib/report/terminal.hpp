// Reports as people read them.
#pragma once

#include <string>

#include "report/probe_report.hpp"
#include "report/report.hpp"

namespace triroute {

std::string to_text(const RunReport& report);
std::string to_text(const PlanReport& report);
std::string to_text(const ProbeReport& report);

/// "triroute: HEADING: TEXT". Further lines are indented, so that no file's name can pass for a line of triroute's own.
std::string complaint(std::string_view heading, std::string_view text);

/// Warnings, then the first few errors, for stderr. Empty where there are none.
std::string complaints(std::span<const std::string> warnings, std::span<const Message> errors, std::string_view heading,
                       std::int64_t more);

std::string progress_line(std::int64_t done, std::int64_t total, double time, std::string_view unit);

}  // namespace triroute
