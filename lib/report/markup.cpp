#include "report/markup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "core/text.hpp"

namespace triroute {
namespace {

/// More backticks than `text` has in a row, and at least `least`.
std::string fence_for(std::string_view text, std::size_t least) {
  std::size_t run = 0;
  for (const char c : text) {
    run = c == '`' ? run + 1 : 0;
    least = std::max(least, run + 1);
  }
  std::string fence(least, '`');
  return fence;
}

bool is_plain(std::string_view word) {
  const auto in_a_name = [&](std::size_t i) {
    return i < word.size() && std::isalnum(static_cast<unsigned char>(word[i]));
  };
  for (std::size_t i = 0; i < word.size(); ++i) {
    const char c = word[i];
    const bool plain = in_a_name(i) || static_cast<unsigned char>(c) >= 0x80 ||
                       std::string_view(".,;%()/+-='\"?").find(c) != std::string_view::npos ||
                       (c == ':' && i + 1 == word.size()) || (c == '_' && in_a_name(i - 1) && in_a_name(i + 1));
    if (!plain) return false;
  }
  return lowercase(word).find("www.") == std::string::npos;
}

std::string code_span(std::string_view word, bool in_table) {
  std::string text;
  for (const char c : word) text += in_table && c == '|' ? "\\|" : std::string(1, c);
  const std::string fence = fence_for(word, 1);
  return fmt::format("{0}{1}{2}{1}{0}", fence, fence.size() > 1 ? " " : "", text);
}

}  // namespace

std::string markup_text(std::string_view text) {
  std::string out;
  for (const char c : printable(text, /*keep_newlines=*/true)) {
    constexpr std::string_view kSpecial = "&<>\"";
    if (const std::size_t which = kSpecial.find(c); which != std::string_view::npos) {
      out += std::array{"&amp;", "&lt;", "&gt;", "&quot;"}[which];
    } else {
      out += c;
    }
  }
  return out;
}

std::string markdown_text(std::string_view text, bool in_table) {
  const std::string line = printable(text);
  std::string out;
  for (std::size_t start = 0; start < line.size();) {
    const std::size_t end = std::min(line.find(' ', start), line.size());
    const std::string_view word = std::string_view(line).substr(start, end - start);
    out += is_plain(word) ? std::string(word) : code_span(word, in_table);
    if (end < line.size()) out += ' ';
    start = end + 1;
  }
  return out;
}

std::string markdown_block(std::string_view text) {
  return fmt::format("{0}text\n{1}{2}{0}\n", fence_for(text, 3), printable(text, /*keep_newlines=*/true),
                     text.ends_with('\n') ? "" : "\n");
}

}  // namespace triroute
