// Errs towards too many files: conditions and comments are ignored, and a name counts in every folder that has it.
#include "backends/opencl/includes.hpp"

#include <filesystem>
#include <iomanip>
#include <set>
#include <sstream>
#include <vector>

#include "core/error.hpp"
#include "core/hash.hpp"
#include "core/text.hpp"
#include "io/file.hpp"

namespace triroute::opencl {
namespace {

namespace fs = std::filesystem;

/// Nothing where an option brings in files by some other way than -I.
std::optional<std::vector<fs::path>> search_folders(const std::string& options) {
  std::vector<fs::path> folders{"."};
  std::istringstream words(options);
  while (words >> std::ws && !words.eof()) {
    std::string word;
    if (words.peek() == '-' && (words.ignore(), words.peek() == 'I')) {
      words.ignore() >> std::quoted(word);
      folders.emplace_back(word);
    } else if (words >> word && (word.starts_with('i') || word.starts_with("-include") || word.starts_with('@'))) {
      return std::nullopt;
    }
  }
  return folders;
}

class IncludeWalk {
 public:
  explicit IncludeWalk(std::vector<fs::path> folders) : folders_(std::move(folders)) {}

  /// False where `text` includes something that it does not spell out.
  bool walk(std::string_view text, const fs::path& own_folder) {
    constexpr std::string_view kWord = "include";
    for (std::size_t at = text.find(kWord); at != std::string_view::npos; at = text.find(kWord, at + 1)) {
      const std::string_view before = trim(text.substr(0, at));
      if (before.ends_with("__has_")) return false;
      if (!before.ends_with('#') && !before.ends_with("*/") && !before.ends_with('\\')) continue;
      const std::string_view rest = trim(text.substr(at + kWord.size()));
      if (!rest.starts_with('"') && !rest.starts_with('<')) return false;
      const std::string_view name = rest.substr(1, rest.find_first_of("\">\n", 1) - 1);
      if (!visit(own_folder / name)) return false;
      for (const fs::path& folder : folders_) {
        if (!visit(folder / name)) return false;
      }
    }
    return true;
  }

  std::string digest() const { return listing_.empty() ? "" : sha256_hex(listing_); }

 private:
  bool visit(const fs::path& path) {
    std::error_code absent;
    if (!fs::is_regular_file(path, absent)) return true;
    const fs::path folder = fs::canonical(path.parent_path(), absent);
    const auto [entry, is_new] = seen_.insert(folder / path.filename());
    listing_ += entry->string() + '\0';
    if (!is_new) return true;
    const std::string text = read_text(path);
    listing_ += sha256_hex(text);
    return walk(text, folder);
  }

  std::vector<fs::path> folders_;
  std::set<fs::path> seen_;
  std::string listing_;
};

}  // namespace

std::optional<std::string> digest_of_includes(const std::string& source, const std::string& options) {
  auto folders = search_folders(options);
  if (!folders) return std::nullopt;
  IncludeWalk includes(std::move(*folders));
  try {
    return includes.walk(source, ".") ? std::optional(includes.digest()) : std::nullopt;
  } catch (const Failure&) {
    return std::nullopt;  // the compiler will say which file it cannot read
  }
}

}  // namespace triroute::opencl
