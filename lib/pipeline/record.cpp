#include "pipeline/record.hpp"

#include <unistd.h>

#include <filesystem>

#include "io/file.hpp"
#include "pipeline/fixture_text.hpp"
#include "pipeline/record_fit.hpp"

namespace triroute {
namespace {

namespace fs = std::filesystem;
using namespace json_values;

constexpr std::string_view kMark = "Recorded by triroute";

bool is_replaceable(const std::string& path) {
  if (!fs::exists(path)) return true;
  if (!fs::is_regular_file(path)) return false;
  const std::string content = read_text(path);
  return content.empty() || content.find(fmt::format(R"("description": "{})", kMark)) != std::string::npos;
}

void require_writable(const std::string& path, const Options& options) {
  for (const auto& source : {std::optional(options.manifest), options.machine}) {
    if (std::error_code absent; source && fs::equivalent(*source, path, absent))
      throw Invalid("--record would replace {}, which this run reads; choose another name", path);
  }
  if (!is_replaceable(path))
    throw Invalid("--record would replace {}, which is not a recording; choose another name, or remove it", path);
  fs::path folder = fs::absolute(path).parent_path();
  while (!fs::exists(folder)) folder = folder.parent_path();
  if (!fs::is_directory(folder) || access(folder.c_str(), W_OK) != 0)
    throw Invalid("--record: cannot write {}, as {} is not a folder that may be written to", path, folder.native());
}

}  // namespace

Recording::Recording(const Options& options, const std::string& run_name) : fixture_(*options.record) {
  if (fixture_.ends_with('/') || fs::is_directory(fixture_))
    fixture_ = fs::path(fixture_) / (run_name + std::string(kFixtureSuffix));
  std::string stem = fixture_;
  for (const std::string_view suffix : {".json", ".fixture"}) {
    if (stem.ends_with(suffix)) stem.resize(stem.size() - suffix.size());
  }
  manifest_ = stem + ".abstract.json";
  machine_ = stem + ".machine.json";
  for (const std::string& path : {fixture_, manifest_, machine_}) require_writable(path, options);
}

std::vector<std::string> Recording::write(const RecordedRun& run) const {
  FittedRecording fitted = fit_recording(run);
  fitted.manifest["description"] = fmt::format("{}: the run's jobs, without their work.", kMark);
  fitted.machine["description"] = fmt::format("{}: the run's devices, costs and failures.", kMark);
  std::string description = fmt::format("{}: a {} run whose verdict was {}.", kMark,
                                        run.report.plan.simulated ? "simulated" : "real", name_of(run.report.verdict));
  for (const std::string& note : fitted.notes) description += fmt::format(" Note: {}.", note);

  Object fixture;
  fixture("description", text(description));
  fixture("manifest", text(fs::path(manifest_).filename().native()));
  fixture("machine", text(fs::path(machine_).filename().native()));
  fixture("args", fitted.arguments)("expect", usual_expectation(fitted.report));
  replace_file(manifest_, laid_out(fitted.manifest) + '\n');
  replace_file(machine_, laid_out(fitted.machine) + '\n');
  replace_file(fixture_, laid_out(fixture) + '\n');
  if (!fixture_.ends_with(kFixtureSuffix))
    fitted.notes.push_back(fmt::format("`replay` finds it in a folder only if its name ends in {}", kFixtureSuffix));
  return std::move(fitted.notes);
}

}  // namespace triroute
