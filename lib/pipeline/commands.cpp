#include "pipeline/commands.hpp"

#include <filesystem>

#include "core/text.hpp"
#include "io/console.hpp"
#include "io/file.hpp"
#include "io/interrupt.hpp"
#include "manifest/schema.hpp"
#include "pipeline/plan.hpp"
#include "pipeline/probe.hpp"
#include "pipeline/run.hpp"
#include "report/files.hpp"
#include "report/json_output.hpp"
#include "report/terminal.hpp"

namespace triroute {
namespace {

void complain(const std::string& text) {
  if (!text.empty()) print_message(text);
}

int unless_interrupted(int status) { return caught_signal() != 0 ? 128 + caught_signal() : status; }

}  // namespace

int run_command(const Options& options) {
  const auto [report, json, handed_on] = run_manifest(options, Reports::in_files);
  if (handed_on) return 0;
  const std::string_view heading = report.verdict == Verdict::refused ? "refused"
                                   : report.published                 ? "left out"
                                                                      : "error";
  complain(complaints(report.warnings, report.errors, heading, report.errors_left_out));
  append_step_summary(report);
  if (options.json) {
    print_data(json);
  } else {
    print_out(to_text(report));
  }
  return report.exit_code();
}

int plan_command(const Options& options) {
  const PlanReport report = plan_manifest(options);
  if (options.json) {
    print_data(to_json(report));
  } else {
    print_out(to_text(report));
  }
  complain(complaints(report.warnings, report.errors, name_of(report.verdict), 0));
  return unless_interrupted(static_cast<int>(report.verdict == PlanVerdict::fits ? Verdict::pass : Verdict::refused));
}

int probe_command(const Options& options) {
  const ProbeReport report = probe(options);
  if (options.json) {
    print_data(to_json(report));
  } else {
    print_out(to_text(report));
  }
  return 0;
}

int init_command(const std::string& path) {
  if (path.empty()) {
    print_data(starter_manifest());
    return 0;
  }
  if (std::filesystem::exists(path)) throw Invalid("{} exists already; choose another name, or remove it first", path);
  const Bytes content{std::string(starter_manifest())};
  File::create(path).write(0, {&content, 1});
  print_message(fmt::format("wrote {0}; try `triroute run {0}`", printable(path)));
  return 0;
}

int schema_command(const std::string& word) {
  const auto kind = parse_keyword<SchemaKind>(word);
  if (!kind) throw Invalid("there is no schema \"{}\"; {}", word, suggest(word, kKeywords<SchemaKind>));
  print_data(schema_text(*kind));
  return 0;
}

int report_failure(Verdict verdict, std::string_view message, bool json) {
  print_message(complaint(name_of(verdict), message));
  if (json) print_data(failure_json(verdict, message));
  return unless_interrupted(static_cast<int>(verdict));
}

}  // namespace triroute
