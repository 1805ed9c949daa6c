#include "manifest/truth_table.hpp"

#include <algorithm>
#include <unordered_map>

#include "core/parse.hpp"
#include "core/text.hpp"
#include "work/result_path.hpp"

namespace triroute {
namespace {

using Row = std::vector<std::string>;

Row split_fields(std::string_view line, char separator) {
  Row fields(1);
  bool quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '"' && quoted && line.substr(i + 1).starts_with('"')) {
      fields.back() += line[i++];
    } else if (line[i] == '"') {
      quoted = !quoted;
    } else if (line[i] == separator && !quoted) {
      fields.emplace_back();
    } else {
      fields.back() += line[i] == '\\' ? '/' : line[i];
    }
  }
  for (std::string& field : fields) field = trim(field).substr(trim(field).starts_with("./") ? 2 : 0);
  return fields;
}

/// Split by the separator that the most lines have.
std::vector<Row> split_rows(std::string_view text) {
  const std::vector<std::string_view> lines = split_lines(text);
  const char separator = std::ranges::max({'\t', ';', ','}, {}, [&](char candidate) {
    return std::ranges::count_if(lines,
                                 [&](std::string_view line) { return split_fields(line, candidate).size() > 1; });
  });
  std::vector<Row> rows;
  rows.reserve(lines.size());
  for (const std::string_view line : lines) rows.push_back(split_fields(line, separator));
  return rows;
}

std::optional<std::int32_t> as_index(std::string_view field) {
  // A spreadsheet may save 3 as 3.0.
  const double index = parse_number<double>(field).value_or(-1);
  return index >= 0 && index <= INT32_MAX && index == static_cast<std::int32_t>(index)
             ? std::optional<std::int32_t>(index)
             : std::nullopt;
}

std::string base_name(std::string_view path) { return describe_item(Placeholder::name, 0, path); }

class TruthTable {
 public:
  TruthTable(std::string_view text, const Source& items) : rows_(split_rows(text)), items_(items) {
    find_file_column();
    for (std::size_t row = 0; row < rows_.size(); ++row) rows_by_path_[cell(row, file_column_)].push_back(row);
    find_class_column();
  }

  std::int32_t class_of(std::int64_t item, std::optional<std::int64_t> classes) const {
    std::optional<std::int32_t> answer;
    for (const std::size_t row : rows_for(item)) {
      const std::optional<std::int32_t> index = as_index(cell(row, class_column_));
      if (!index)
        throw Invalid("line {}: expected a class index, found \"{}\"; give a whole number", row + 1,
                      cell(row, class_column_));
      if (classes && *index >= *classes)
        throw Invalid("line {}: the class {} is beyond the model's {}; classes count from 0", row + 1, *index,
                      *classes);
      if (answer && answer != index)
        throw Invalid("line {}: another line gives {} another class; keep one", row + 1, items_.name(item));
      answer = index;
    }
    return *answer;
  }

 private:
  std::string_view cell(std::size_t row, std::size_t column) const {
    return column < rows_[row].size() ? std::string_view(rows_[row][column]) : "";
  }

  void find_file_column() {
    const std::string wanted = base_name(items_.name(0));
    file_column_ = SIZE_MAX;
    for (const Row& row : rows_) {
      const auto found = std::ranges::find(row, wanted, base_name);
      if (found != row.end()) file_column_ = std::min<std::size_t>(file_column_, found - row.begin());
    }
  }

  /// The only column of whole numbers, or else the one whose heading says so.
  void find_class_column() {
    constexpr auto kHeadings =
        keywords("class", "label", "class_index", "class index", "class_id", "label_id", "target", "truth");
    std::vector<std::int64_t> numbers;
    std::size_t first_row = SIZE_MAX;
    for (std::int64_t item = 0; item < items_.count(); ++item) {
      const std::size_t row = rows_for(item).front();
      first_row = std::min(first_row, row);
      numbers.resize(std::max(numbers.size(), rows_[row].size()));
      for (std::size_t column = 0; column < rows_[row].size(); ++column)
        numbers[column] += column != file_column_ && as_index(cell(row, column)) ? 1 : 0;
    }
    std::vector<std::size_t> columns;
    for (std::size_t column = 0; column < numbers.size(); ++column) {
      if (numbers[column] > 0) columns.push_back(column);
    }
    if (columns.empty())
      throw Invalid("line {}: there is no class index beside the file; add a column of whole numbers", first_row + 1);
    const auto lacks_heading = [&](std::size_t column) {
      return std::none_of(rows_.begin(), rows_.begin() + first_row,
                          [&](const Row& row) { return column < row.size() && find_keyword(kHeadings, row[column]); });
    };
    if (columns.size() > 1) std::erase_if(columns, lacks_heading);
    if (columns.size() != 1)
      throw Invalid("line {}: several columns could be the class index; give just one the heading \"class\"",
                    first_row + 1);
    class_column_ = columns.front();
  }

  /// The table may count its paths from another folder than the source does, so the longest that agrees wins.
  const std::vector<std::size_t>& rows_for(std::int64_t item) const {
    const std::string name = items_.name(item);
    const std::string full = items_.files() != nullptr ? items_.files()->path(item) : name;
    for (std::string_view tail = full;; tail.remove_prefix(tail.find('/') + 1)) {
      if (const auto found = rows_by_path_.find(tail); found != rows_by_path_.end()) return found->second;
      if (tail.find('/') == std::string_view::npos)
        throw Invalid("no line names {0}, byte for byte; give one such as \"{0},3\" for each item", name);
    }
  }

  std::vector<Row> rows_;
  const Source& items_;
  std::unordered_map<std::string_view, std::vector<std::size_t>> rows_by_path_;
  std::size_t file_column_ = 0;
  std::size_t class_column_ = 1;
};

}  // namespace

std::vector<std::int32_t> read_truth_table(std::string_view text, const Source& items,
                                           std::optional<std::int64_t> classes) {
  const TruthTable table(text, items);
  std::vector<std::int32_t> truth(items.count());
  for (std::int64_t item = 0; item < items.count(); ++item) truth[item] = table.class_of(item, classes);
  return truth;
}

}  // namespace triroute
