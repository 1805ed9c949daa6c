#include "report/table.hpp"

#include <algorithm>
#include <span>

#include "core/text.hpp"
#include "report/markup.hpp"
#include "report/wording.hpp"

namespace triroute {
namespace {

std::size_t characters(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80; });
}

}  // namespace

void Table::heading(const std::vector<std::string>& cells) {
  has_heading_ = true;
  row(cells);
}

void Table::row(const std::vector<std::string>& cells) {
  std::vector<std::string>& added = rows_.emplace_back(alignment_.size());
  std::ranges::transform(cells, added.begin(), [](const std::string& cell) { return printable(cell); });
}

void Table::out_of(std::size_t count, std::size_t most, std::string_view noun) {
  if (count > most)
    footnote_ = fmt::format("... and {}; the JSON has them all\n", counted(count - most, fmt::format("more {}", noun)));
}

std::vector<std::size_t> Table::widths() const {
  std::vector<std::size_t> widths(alignment_.size());
  for (const auto& cells : std::span(rows_).subspan(has_heading_ ? 1 : 0)) {
    for (std::size_t column = 0; column < widths.size(); ++column)
      widths[column] = std::max(widths[column], characters(cells[column]));
  }
  for (std::size_t column = 0; has_heading_ && column < widths.size(); ++column) {
    if (widths[column] > 0) widths[column] = std::max(widths[column], characters(rows_.front()[column]));
  }
  return widths;
}

std::string Table::text() const {
  if (empty()) return {};
  const std::vector<std::size_t> widths = this->widths();
  std::string out;
  for (const auto& cells : rows_) {
    std::string line = indent_;
    for (std::size_t column = 0; column < widths.size(); ++column) {
      if (widths[column] == 0) continue;
      const std::string padding(widths[column] - characters(cells[column]), ' ');
      line += (alignment_[column] == 'r' ? padding + cells[column] : cells[column] + padding) + "  ";
    }
    out += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return footnote_.empty() ? out : out + indent_ + footnote_;
}

std::string Table::markdown() const {
  constexpr std::size_t kLongestCell = 400;
  if (empty()) return {};
  const std::vector<std::size_t> widths = this->widths();
  const auto line = [&](const auto& cell_in) {
    std::string cells = "|";
    for (std::size_t column = 0; column < widths.size(); ++column) {
      if (widths[column] > 0) cells += fmt::format(" {} |", cell_in(column));
    }
    return cells + '\n';
  };
  std::string out;
  for (const auto& cells : rows_) {
    const bool is_heading = out.empty();
    out += line(
        [&](std::size_t column) { return markdown_text(shortened(cells[column], kLongestCell), /*in_table=*/true); });
    if (is_heading) out += line([&](std::size_t column) { return alignment_[column] == 'r' ? "--:" : "---"; });
  }
  return footnote_.empty() ? out : out + '\n' + footnote_;
}

}  // namespace triroute
