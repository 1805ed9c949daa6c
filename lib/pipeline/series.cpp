#include "pipeline/series.hpp"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "io/file.hpp"
#include "manifest/values.hpp"

namespace triroute {
namespace {

using PlainJson = nlohmann::json;

constexpr const char* kRunsFile = "/runs";
constexpr const char* kBaselineFile = "/baseline";

PlainJson pack(std::optional<double> value) { return value ? PlainJson(*value) : PlainJson(); }
std::optional<double> unpack(const PlainJson& value) {
  return value.is_null() ? std::nullopt : std::optional(value.get<double>());
}

}  // namespace

Series::Series(const GateOptions& options) {
  if (const auto text = baseline_text(options)) replace_file(path() + kBaselineFile, *text);
  hand_on(path(), {});
}

// As CBOR, which unlike JSON holds any bytes and any number.
void hand_on(const std::string& series, const std::vector<RunSample>& runs) {
  PlainJson rows = PlainJson::array();
  for (const RunSample& run : runs) {
    PlainJson jobs = PlainJson::array();
    for (const JobFigure& figure : run.jobs)
      jobs.push_back({figure.job, figure.name, pack(figure.value), figure.obstacle});
    rows.push_back({run.time, run.setup, pack(run.energy), run.energy_uncertainty, run.energy_obstacle, jobs});
  }
  std::string bytes;
  PlainJson::to_cbor(rows, bytes);
  replace_file(series + kRunsFile, bytes);
}

std::vector<RunSample> runs_so_far(const std::string& series) {
  std::vector<RunSample> runs;
  for (const PlainJson& row : PlainJson::from_cbor(read_text(series + kRunsFile))) {
    RunSample& run = runs.emplace_back(RunSample{row[0], row[1], unpack(row[2]), row[3], row[4]});
    for (const PlainJson& figure : row[5]) run.jobs.push_back({figure[0], figure[1], unpack(figure[2]), figure[3]});
  }
  return runs;
}

std::optional<std::string> baseline_text(const GateOptions& options) {
  if (!options.baseline) return std::nullopt;
  std::string path = options.series ? *options.series + kBaselineFile : *options.baseline;
  std::error_code unreadable;
  if (std::filesystem::is_directory(path, unreadable)) path += "/report.json";
  if (std::filesystem::status(path, unreadable).type() == std::filesystem::file_type::not_found) return std::nullopt;
  return at_place("--baseline", [&] { return read_text(path); });
}

}  // namespace triroute
