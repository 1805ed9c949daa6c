// Reports as people read them.
#pragma once

#include <string>

#include "report/probe_report.hpp"
#include "report/report.hpp"

namespace triroute {

std::string to_text(const RunReport& report);
std::string to_text(const PlanReport& report);
std::string to_text(const ProbeReport& report);

/// Warnings, then the first few errors, for stderr. Empty where there are none.
std::string complaints(std::span<const std::string> warnings, std::span<const Message> errors, std::string_view heading,
                       std::int64_t more);

std::string progress_line(std::int64_t done, std::int64_t total, double time, std::string_view unit);

}  // namespace triroute
