#include "report/junit.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "report/markup.hpp"
#include "report/wording.hpp"

namespace triroute {
namespace {

using Result = TestCase::Result;

/// These keep the file well under the 30 MB that GitLab reads.
constexpr std::size_t kMostCases = 10'000;
constexpr std::size_t kMostErrors = 100;
constexpr std::size_t kLongestDetail = 400;
constexpr std::size_t kLongestError = 2000;

std::string attribute(std::string_view text) { return markup_text(printable(text)); }

/// In a case's output, GitLab and Jenkins take [[ATTACHMENT|PATH]] for a file to show.
std::string output_text(std::string_view text) {
  std::string out = attribute(text);
  for (std::size_t at = 0; (at = out.find("[[ATTACHMENT", at)) != std::string::npos;) out.replace(at, 1, "\\x5b");
  return out;
}

std::string case_xml(const TestCase& test, std::string_view class_name) {
  const std::string opening = fmt::format(R"(    <testcase classname="{}" name="{}" time="{:.6f}")", class_name,
                                          attribute(test.name), test.seconds);
  if (test.result == Result::passed) {
    if (test.message.empty()) return opening + "/>\n";
    return fmt::format("{}>\n      <system-out>{}</system-out>\n    </testcase>\n", opening, output_text(test.message));
  }
  // GitLab shows only the body, and Jenkins leads with the message.
  return fmt::format("{0}>\n      <{1} message=\"{2}\">{2}{3}{4}</{1}>\n    </testcase>\n", opening,
                     keywords("", "failure", "error", "skipped")[static_cast<int>(test.result)],
                     attribute(test.message), test.body.empty() ? "" : "\n", markup_text(test.body));
}

std::string errors_text(const RunReport& report) {
  std::string text;
  const auto listed = first_few(report.errors, kMostErrors);
  for (const Message& error : listed) text += shortened(error_text(error), kLongestError) + '\n';
  const std::int64_t more = report.errors_left_out + std::ssize(report.errors) - std::ssize(listed);
  return more > 0 ? text + fmt::format("and {} more\n", with_commas(more)) : text;
}

}  // namespace

std::string junit_xml(std::string_view suite, std::span<const TestCase> cases) {
  // Jenkins splits a class name at its last dot.
  std::string class_name = attribute(suite);
  std::ranges::replace(class_name, '.', '_');
  class_name.insert(0, "triroute.");
  std::string body;
  double seconds = 0;
  for (const TestCase& test : cases) {
    body += case_xml(test, class_name);
    seconds += test.seconds;
  }
  const auto count = [&](Result result) { return std::ranges::count(cases, result, &TestCase::result); };
  const std::string totals = fmt::format(R"(tests="{}" failures="{}" errors="{}")", cases.size(), count(Result::failed),
                                         count(Result::errored));
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="triroute" {0} time="{1:.3f}">
  <testsuite name="{2}" {0} skipped="{3}" time="{1:.3f}">
{4}  </testsuite>
</testsuites>
)",
                     totals, seconds, attribute(suite), count(Result::skipped), body);
}

std::string junit_xml(const RunReport& report) {
  const std::string errors = errors_text(report);
  std::vector<TestCase> cases;
  for (const Check* check : foremost_checks(report.checks, kMostCases)) {
    const Result result = std::array{Result::passed, Result::failed, Result::skipped}[static_cast<int>(check->status)];
    TestCase& test =
        cases.emplace_back(TestCase{check_title(*check), result, shortened(check->detail, kLongestDetail)});
    const bool about_items = check->name == "correct" || check->name == "sources_unchanged";
    if (result == Result::failed && check->job.empty() && (about_items || report.verdict == Verdict::refused))
      test.body = errors;
    // CI systems chart a case's time, so the run's goes on the check that is about it.
    if (check->name == "deadline" && report.time)
      test.seconds = convert({*report.time, report.plan.units.time}, "s").value_or(0);
  }
  const bool shown_by_a_check = std::ranges::count(cases, Result::failed, &TestCase::result) > 0;
  if (report.verdict == Verdict::error || (report.verdict != Verdict::pass && !shown_by_a_check))
    cases.push_back(
        {"run", report.verdict == Verdict::fail ? Result::failed : Result::errored, headline(report), errors});
  return junit_xml(report.plan.name, cases);
}

}  // namespace triroute
