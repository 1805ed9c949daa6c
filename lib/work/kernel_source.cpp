#include "work/kernel_source.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <utility>
#include <vector>

#include "core/error.hpp"
#include "core/hash.hpp"
#include "core/text.hpp"
#include "io/file.hpp"

namespace triroute {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLongestText = std::size_t{64} << 20;

/// What the preprocessor takes as one line.
struct Line {
  std::string text;      ///< comments are blanked, and its inner line ends are spliced, so that positions stay
  std::size_t last = 0;  ///< the number of the file's line on which it ends
};

enum class Within { code, quotes, line_comment, block_comment };

void blank_comments(std::string& text, Within& within, char& quote) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::string_view pair = std::string_view(text).substr(i, 2);
    if (within == Within::quotes) {
      if (text[i] == quote) within = Within::code;
      if (text[i] == '\\') ++i;
    } else if ((within == Within::code && pair == "/*") || (within == Within::block_comment && pair == "*/")) {
      within = within == Within::code ? Within::block_comment : Within::code;
      text.replace(i++, 2, "  ");
    } else if (within != Within::code || pair == "//") {
      if (within == Within::code) within = Within::line_comment;
      text[i] = ' ';
    } else if (text[i] == '"' || text[i] == '\'') {
      within = Within::quotes;
      quote = text[i];
    }
  }
}

std::vector<Line> logical_lines(std::string_view content, const std::string& name) {
  std::vector<Line> lines;
  Line line;
  Within within = Within::code;
  char quote = 0;
  for (const std::string_view physical : split_lines(content)) {
    const std::string_view filled = physical.substr(0, physical.find_last_not_of(" \t") + 1);
    const bool spliced = filled.ends_with('\\');
    std::string text(filled.substr(0, filled.size() - (spliced ? 1 : 0)));
    blank_comments(text, within, quote);
    line.text += text;
    ++line.last;
    if (spliced || within == Within::block_comment) {
      line.text += "\\\n";
      continue;
    }
    within = Within::code;
    lines.push_back(std::exchange(line, {.last = line.last}));
  }
  if (within == Within::block_comment)
    throw Error("{}:{}: a comment is never closed", name, lines.empty() ? 1 : lines.back().last + 1);
  if (!line.text.empty()) lines.push_back(std::move(line));
  return lines;
}

std::string_view skip_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t\f\v\\\n"), text.size()));
}

/// {"include", "\"a.h\""} for `# include "a.h"`, and no name for a line of code.
std::pair<std::string_view, std::string_view> directive_of(const Line& line) {
  std::string_view text = skip_blanks(line.text);
  if (!text.starts_with('#')) return {};
  text = skip_blanks(text.substr(1));
  const std::size_t end = std::min(text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_"), text.size());
  return {text.substr(0, end), skip_blanks(text.substr(end))};
}

std::string c_string(std::string_view text) {
  std::string literal = "\"";
  for (const char c : printable(text)) literal += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
  return literal + '"';
}

class Assembler {
 public:
  Assembler(std::span<const std::string> folders, const std::string& home,
            const std::function<void(const std::string&)>& watch)
      : folders_(folders), home_(home), watch_(watch) {}

  void insert(const fs::path& path) {
    Loaded& file = load(path);
    // A file that reaches itself has a guard, which leaves nothing of it the second time.
    if (std::exchange(file.open, true)) return;
    if (!file.once.empty()) source.text += fmt::format("#ifndef {0}\n#define {0}\n", file.once);
    mark(file, 1);
    bool has_included = false;
    for (const Line& line : file.lines) {
      const auto [directive, rest] = directive_of(line);
      if (directive == "include") {
        include(rest, path);
        has_included = true;
      } else {
        source.text += line.text + '\n';
      }
      // Marks in a branch that is not taken have no effect, so they are repeated where a branch ends.
      if (has_included && (directive == "include" || directive.starts_with("el") || directive == "endif"))
        mark(file, line.last + 1);
    }
    if (!file.once.empty()) source.text += "\n#endif\n";
    file.open = false;
    if (source.text.size() > kLongestText) throw Error("with what it includes, the source is over 64 MiB");
  }

  KernelSource source;

 private:
  struct Loaded {
    std::string name;
    std::vector<Line> lines;
    std::string once;  ///< the macro that stands in for `#pragma once`
    bool open = false;
  };

  Loaded& load(const fs::path& path) {
    const auto [entry, is_new] = files_.try_emplace(fs::weakly_canonical(path));
    Loaded& file = entry->second;
    if (!is_new) return file;
    watch_(path);
    const std::string content = read_text(path, kLongestText);
    file.name = path.lexically_normal().lexically_proximate(home_);
    if (content.find('\0') != std::string::npos)
      throw Error("{} is not UTF-8 text; save it as that, and give OpenCL C, not a compiled program", file.name);
    source.hash = quick_hash(content, source.hash);
    file.lines = logical_lines(content, file.name);
    for (Line& line : file.lines) {
      if (const auto [directive, rest] = directive_of(line); directive != "pragma" || trim(rest) != "once") continue;
      file.once = fmt::format("TRIROUTE_ONCE_{}", files_.size());
      line.text.assign(std::ranges::count(line.text, '\n'), '\n');
    }
    return file;
  }

  void mark(const Loaded& file, std::size_t line) {
    source.text += fmt::format("\n#line {} {}\n", line, c_string(file.name));
  }

  void include(std::string_view operand, const fs::path& from) {
    const bool quoted = operand.starts_with('"');
    const std::size_t end = operand.find(quoted ? '"' : '>', 1);
    if ((!quoted && !operand.starts_with('<')) || end == std::string_view::npos) {
      source.text += "#error an include has to name its file in quotes, not through a macro\n";
      return;
    }
    const std::string_view name = operand.substr(1, end - 1);
    std::vector<fs::path> folders(folders_.begin(), folders_.end());
    folders.insert(quoted ? folders.begin() : folders.end(), from.parent_path());
    for (const fs::path& folder : folders) {
      if (std::error_code absent; fs::is_regular_file(folder / name, absent)) return insert(folder / name);
    }
    source.text += fmt::format("#error {} is not beside this file, nor in a folder given by -I\n", c_string(name));
  }

  std::span<const std::string> folders_;
  const std::string& home_;
  const std::function<void(const std::string&)>& watch_;
  std::map<fs::path, Loaded> files_;
};

}  // namespace

KernelSource assemble_source(std::span<const std::string> sources, std::span<const std::string> include_folders,
                             const std::string& home, const std::function<void(const std::string&)>& watch) {
  Assembler assembler(include_folders, home, watch);
  for (const std::string& source : sources) assembler.insert(source);
  return std::move(assembler.source);
}

}  // namespace triroute
