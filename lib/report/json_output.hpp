#pragma once

#include <string>

#include "core/text_sink.hpp"
#include "report/probe_report.hpp"
#include "report/report.hpp"

namespace triroute {

void write_json(const RunReport& report, const TextSink& sink);
void write_json(const PlanReport& report, const TextSink& sink);
std::string to_json(const RunReport& report);
std::string to_json(const ProbeReport& report);

/// For a command that ended before it had a report.
std::string failure_json(Verdict verdict, std::string_view message);

}  // namespace triroute
