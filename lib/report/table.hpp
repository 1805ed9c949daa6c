#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace triroute {

/// Text in aligned columns. Cells are made printable, and a column that is empty in every row takes no room.
class Table {
 public:
  /// One letter for each column: `l` or `r`.
  explicit Table(std::string alignment, std::string indent = "  ")
      : alignment_(std::move(alignment)), indent_(std::move(indent)) {}

  void heading(const std::vector<std::string>& cells);
  void row(const std::vector<std::string>& cells);
  /// Where only `most` of `count` things got a row, a line below the table counts the rest.
  void out_of(std::size_t count, std::size_t most, std::string_view noun);
  bool empty() const { return rows_.size() <= (has_heading_ ? 1 : 0); }

  std::string text() const;
  /// For a table that has a heading.
  std::string markdown() const;

 private:
  std::vector<std::size_t> widths() const;

  std::string alignment_;
  std::string indent_;
  std::string footnote_;
  bool has_heading_ = false;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace triroute
