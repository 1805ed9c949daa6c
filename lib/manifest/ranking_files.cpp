#include "manifest/ranking_files.hpp"

#include "core/text.hpp"
#include "io/file.hpp"
#include "manifest/truth_table.hpp"
#include "manifest/values.hpp"

namespace triroute {
namespace {

std::string read_lines_text(const std::string& path) {
  std::string text = read_text(path);
  if (text.find('\0') != std::string::npos) throw Invalid("{} holds NUL bytes; save it as UTF-8", path);
  return text;
}

std::vector<std::string> read_labels(const std::string& path, std::optional<std::int64_t> classes) {
  const std::string text = read_lines_text(path);
  std::vector<std::string> labels;
  for (const std::string_view line : split_lines(text)) labels.emplace_back(trim(line));
  while (!labels.empty() && labels.back().empty()) labels.pop_back();
  if (labels.empty() || (classes && std::ssize(labels) != *classes)) {
    throw Invalid("{} has {}, but the model gives {}; give one label a line, with no heading", path,
                  counted(labels.size(), "line"), classes ? counted(*classes, "score") : "scores");
  }
  return labels;
}

}  // namespace

void read_ranking_files(Job& job) {
  Ranking& ranking = job.ranking;
  std::optional<std::int64_t> classes;
  if (job.work.demand) classes = element_count(job.work.demand->results.front().shape);
  if (const auto& file = ranking.labels_file)
    ranking.labels = at_place(file->place, [&] { return read_labels(file->value, classes); });
  if (const auto& file = ranking.truth_file) {
    const std::string text = at_place(file->place, [&] { return read_lines_text(file->value); });
    ranking.truth =
        at_place(file->place + ": " + file->value, [&] { return read_truth_table(text, *job.naming, classes); });
  }
}

}  // namespace triroute
