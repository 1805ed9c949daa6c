#include "pipeline/commands.hpp"

#include <filesystem>

#include "core/text.hpp"
#include "io/console.hpp"
#include "io/file.hpp"
#include "io/interrupt.hpp"
#include "manifest/schema.hpp"
#include "pipeline/merge.hpp"
#include "pipeline/plan.hpp"
#include "pipeline/probe.hpp"
#include "pipeline/run.hpp"
#include "pipeline/slurm.hpp"
#include "report/files.hpp"
#include "report/json_output.hpp"
#include "report/terminal.hpp"

namespace triroute {
namespace {

void complain(const std::string& text) {
  if (!text.empty()) print_message(text);
}

int unless_interrupted(int status) { return caught_signal() != 0 ? 128 + caught_signal() : status; }

int show_run(const RunReport& report, const Options& options) {
  const std::string_view heading = report.verdict == Verdict::refused ? "refused"
                                   : report.published                 ? "left out"
                                                                      : "error";
  complain(complaints(report.warnings, report.errors, heading, report.errors_left_out));
  append_step_summary(report);
  if (options.json) {
    write_json(report, print_data);
  } else {
    print_out(to_text(report));
  }
  return report.exit_code();
}

}  // namespace

int run_command(const Options& options) {
  if (options.slurm) return show_run(run_on_slurm(options), options);
  const FinishedRun run = run_manifest(options, Reports::only_in_files);
  return run.handed_on ? 0 : show_run(run.report, options);
}

int merge_command(const Options& options) { return show_run(merge_shards(options), options); }

int plan_command(const Options& options) {
  const PlanReport report = plan_manifest(options);
  if (options.json) {
    write_json(report, print_data);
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
