#include "report/files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "io/console.hpp"
#include "report/html.hpp"
#include "report/json_output.hpp"
#include "report/junit.hpp"
#include "report/markdown.hpp"
#include "report/terminal.hpp"

namespace triroute {

std::string write_reports(const TraceInputs& run, const OutputFolder& folder) {
  std::string json = to_json(run.report);
  const std::string trace = trace_json(run);
  const std::string junit = junit_xml(run.report);
  const std::string summary = summary_markdown(run.report);
  const std::string html = report_html(run);
  const std::array<std::pair<std::string_view, std::string_view>, 5> files{{{"trace.json", trace},
                                                                            {"junit.xml", junit},
                                                                            {"summary.md", summary},
                                                                            {"report.html", html},
                                                                            {"report.json", json}}};
  for (const auto& [name, content] : files) {
    try {
      folder.write_report(name, content);
    } catch (const Error&) {
      // The disk may be why the run failed, and then any report that fits is worth having.
      if (run.report.verdict == Verdict::error && name != files.back().first) continue;
      // The run now ends in an error, so what was written would show a verdict that it does not have.
      for (const auto& file : files) unlink(fmt::format("{}/{}", folder.path(), file.first).c_str());
      throw;
    }
  }
  return json;
}

void append_step_summary(const RunReport& report) {
  // GitHub drops the whole of a step's summary once it is longer than this.
  constexpr off_t kStepLimit = 1 << 20;
  const char* const path = std::getenv("GITHUB_STEP_SUMMARY");
  if (path == nullptr || *path == '\0') return;
  const auto warn = [&](std::string_view cause) {
    print_message(complaint("warning", fmt::format("nothing was added to GITHUB_STEP_SUMMARY ({}): {}", path, cause)));
  };
  const Descriptor file(open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
  if (!file) return warn(errno_text());

  const off_t used = std::max<off_t>(0, lseek(file.get(), 0, SEEK_END));
  const std::string gap = used > 0 ? "\n\n" : "";
  std::string text = gap + summary_markdown(report);
  if (used + std::ssize(text) > kStepLimit) text = gap + verdict_markdown(report);
  if (used + std::ssize(text) > kStepLimit) return warn("it is at GitHub's limit of 1 MiB");
  // One write, so that runs side by side do not mix their lines.
  if (write(file.get(), text.data(), text.size()) != std::ssize(text)) warn(errno_text());
}

}  // namespace triroute
