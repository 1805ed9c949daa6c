#include "report/files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "io/console.hpp"
#include "io/surroundings.hpp"
#include "report/html.hpp"
#include "report/json_output.hpp"
#include "report/junit.hpp"
#include "report/markdown.hpp"
#include "report/terminal.hpp"

namespace triroute {

void write_reports(const TraceInputs& run, const OutputFolder& folder, const ReportExtras& extras) {
  std::vector<std::pair<std::string_view, TextWriter>> files{
      {"trace.json", extras.trace ? extras.trace : [&](const TextSink& sink) { write_trace(run, sink); }},
      {"junit.xml", [&](const TextSink& sink) { sink(junit_xml(run.report)); }},
      {"summary.md", [&](const TextSink& sink) { sink(summary_markdown(run.report)); }},
      {"report.html", [&](const TextSink& sink) { sink(report_html(run)); }}};
  if (!extras.shard_record.empty())
    files.emplace_back(kShardRecordName, [&](const TextSink& sink) { sink(extras.shard_record); });
  files.emplace_back("report.json", [&](const TextSink& sink) { write_json(run.report, sink); });
  for (const auto& [name, writer] : files) {
    try {
      folder.write_report(name, writer);
    } catch (const std::exception&) {
      // The disk may be why the run failed, and then any report that fits is worth having.
      if (run.report.verdict == Verdict::error && name != files.back().first) continue;
      // The run now ends in an error, so what was written would show a verdict that it does not have.
      for (const auto& file : files) unlink(fmt::format("{}/{}", folder.path(), file.first).c_str());
      throw;
    }
  }
}

void append_step_summary(const RunReport& report) {
  // GitHub drops the whole of a step's summary once it is longer than this.
  constexpr off_t kStepLimit = 1 << 20;
  const std::string path = environment_value("GITHUB_STEP_SUMMARY");
  if (path.empty()) return;
  const auto warn = [&](std::string_view cause) {
    print_message(complaint("warning", fmt::format("nothing was added to GITHUB_STEP_SUMMARY ({}): {}", path, cause)));
  };
  const Descriptor file(open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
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
