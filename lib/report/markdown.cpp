#include "report/markdown.hpp"

#include "core/text.hpp"
#include "report/markup.hpp"
#include "report/run_tables.hpp"
#include "report/wording.hpp"

namespace triroute {
namespace {

constexpr std::size_t kMostMessagesInSummary = 10;
constexpr std::size_t kLongestMessage = 2000;

std::string text_block(const std::string& text) { return text.empty() ? "" : '\n' + text; }

Table check_rows(std::span<const Check> checks) {
  Table table("lll");
  table.heading({"status", "check", "detail"});
  const std::vector<const Check*> listed = foremost_checks(checks, kMostRows);
  for (const Check* check : listed)
    table.row(
        {std::array{"✅ pass", "❌ fail", "skipped"}[static_cast<int>(check->status)], check->name, check->detail});
  table.out_of(checks.size(), kMostRows, "check");
  return table;
}

std::string messages(const RunReport& report) {
  std::string text;
  const auto errors = first_few(report.errors, kMostMessagesInSummary);
  for (const Message& error : errors) text += shortened(error_text(error), kLongestMessage) + '\n';
  if (const std::int64_t more = report.errors_left_out + std::ssize(report.errors) - std::ssize(errors); more > 0)
    text += fmt::format("and {} more\n", with_commas(more));
  for (const std::string& warning : first_few(report.warnings, kMostMessagesInSummary))
    text += fmt::format("warning: {}\n", shortened(warning, kLongestMessage));
  return text.empty() ? "" : markdown_block(text);
}

/// Folded away, so that a step of many runs stays short.
std::string details(const RunReport& report) {
  std::string tables;
  for (const Table& table : {routes_table(report), moves_table(report), left_out_table(report), energy_table(report),
                             samples_table(report), shards_table(report)})
    tables += text_block(table.markdown());
  return tables.empty() ? "" : fmt::format("<details><summary>Routes and figures</summary>\n{}\n</details>\n", tables);
}

}  // namespace

std::string verdict_markdown(const RunReport& report) {
  const std::string items = report.verdict == Verdict::refused ? "" : ' ' + progress_text(report, "finished") + '.';
  return fmt::format("### {} {}: {}{}{}\n\n{}{}\n",
                     std::array{"✅", "❌", "❌", "⛔", "❌"}[static_cast<int>(report.verdict)],
                     verdict_word(report.verdict), markdown_text(shortened(report.plan.name, 200)),
                     report.shard ? ", " + report.shard->name() : "", report.plan.simulated ? " (simulated)" : "",
                     headline(report), items);
}

std::string summary_markdown(const RunReport& report) {
  return verdict_markdown(report) + text_block(messages(report)) + text_block(check_rows(report.checks).markdown()) +
         text_block(baseline_table(report).markdown()) + text_block(details(report));
}

}  // namespace triroute
