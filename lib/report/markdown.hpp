// summary.md, in GitHub's Markdown.
#pragma once

#include <string>

#include "report/report.hpp"

namespace triroute {

/// Its lists are cut short, so its size has a bound whatever the run's.
std::string summary_markdown(const RunReport& report);

/// Only the summary's heading and first paragraph.
std::string verdict_markdown(const RunReport& report);

}  // namespace triroute
