#pragma once

#include <string>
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
  std::string text() const;

 private:
  std::string alignment_;
  std::string indent_;
  bool has_heading_ = false;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace triroute
