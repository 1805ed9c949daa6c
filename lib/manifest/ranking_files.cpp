#include "manifest/ranking_files.hpp"

#include <algorithm>
#include <charconv>
#include <unordered_map>

#include "core/text.hpp"
#include "io/file.hpp"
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

std::vector<std::string> split_fields(std::string_view line, char separator) {
  std::vector<std::string> fields(1);
  bool quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '"' && quoted && line.substr(i + 1).starts_with('"')) {
      fields.back() += line[i++];
    } else if (line[i] == '"') {
      quoted = !quoted;
    } else if (line[i] == separator && !quoted) {
      fields.emplace_back();
    } else {
      fields.back() += line[i];
    }
  }
  for (std::string& field : fields) field = trim(field);
  std::erase(fields, "");
  return fields;
}

/// A line's file and class index; nothing for a heading, a title or an empty row.
std::optional<std::pair<std::string, std::int32_t>> truth_row(std::string_view line) {
  for (const char separator : {',', ';', '\t'}) {
    std::vector<std::string> fields = split_fields(line, separator);
    if (fields.size() < 2) continue;
    double index = -1;
    const char* const end = fields[1].data() + fields[1].size();
    if (std::from_chars(fields[1].data(), end, index).ptr != end || !(index >= 0 && index <= INT32_MAX) ||
        index != static_cast<std::int32_t>(index))
      continue;
    std::ranges::replace(fields[0], '\\', '/');
    return std::pair(std::move(fields[0]), static_cast<std::int32_t>(index));
  }
  return std::nullopt;
}

/// Whether one path is the other with folders in front.
bool same_tail(std::string_view a, std::string_view b) {
  if (a.size() < b.size()) std::swap(a, b);
  return a.ends_with(b) && (a.size() == b.size() || a[a.size() - b.size() - 1] == '/');
}

std::vector<std::int32_t> read_truth(const std::string& path, const Source& items,
                                     std::optional<std::int64_t> classes) {
  const std::string text = read_lines_text(path);
  std::unordered_map<std::string, std::int32_t> by_path;
  std::unordered_multimap<std::string, std::string_view> paths_by_name;
  std::size_t line_number = 0;
  for (const std::string_view line : split_lines(text)) {
    ++line_number;
    auto row = truth_row(line);
    if (!row) continue;
    if (classes && row->second >= *classes)
      throw Invalid("{}, line {}: the class {} is beyond the model's {}; classes count from 0", path, line_number,
                    row->second, *classes);
    if (row->first.starts_with("./")) row->first.erase(0, 2);
    const auto [entry, is_new] = by_path.insert(*row);
    if (entry->second != row->second)
      throw Invalid("{}, line {}: {} already has another class; keep one", path, line_number, row->first);
    if (is_new) paths_by_name.emplace(describe_item(Placeholder::name, 0, entry->first), entry->first);
  }

  std::vector<std::int32_t> truth;
  for (std::int64_t index = 0; index < items.count(); ++index) {
    const std::string name = items.name(index);
    auto entry = by_path.find(name);
    const std::string full = items.files() != nullptr ? items.files()->path(index) : name;
    // The file may count its paths from another folder than the source does.
    auto [candidate, end] = paths_by_name.equal_range(describe_item(Placeholder::name, 0, name));
    for (const bool exact = entry != by_path.end(); !exact && candidate != end; ++candidate) {
      if (!same_tail(candidate->second, full)) continue;
      const auto match = by_path.find(std::string(candidate->second));
      if (entry == by_path.end() || match->first.size() > entry->first.size()) entry = match;
    }
    if (entry == by_path.end())
      throw Invalid("{} has no class for {}; give a line such as \"{},3\" for each item", path, name, name);
    truth.push_back(entry->second);
  }
  return truth;
}

}  // namespace

void read_ranking_files(Job& job) {
  Ranking& ranking = job.ranking;
  std::optional<std::int64_t> classes;
  if (job.work.demand) classes = element_count(job.work.demand->results.front().shape);
  if (const auto& file = ranking.labels_file)
    ranking.labels = at_place(file->place, [&] { return read_labels(file->value, classes); });
  if (const auto& file = ranking.truth_file)
    ranking.truth = at_place(file->place, [&] { return read_truth(file->value, *job.naming, classes); });
}

}  // namespace triroute
