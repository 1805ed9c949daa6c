#include "io/glob.hpp"

#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/file.hpp"
#include "io/interrupt.hpp"
#include "io/output_folder.hpp"

namespace triroute {
namespace {

namespace fs = std::filesystem;

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

/// Absolute and free of `.` and `..`, with links resolved only where a `..` depends on them.
std::string resolved(const std::string& base, std::string_view path) {
  std::string joined = path.starts_with('/') ? std::string(path) : fmt::format("{}/{}", base, path);
  if (joined.find("/.") == std::string::npos && joined.find("//") == std::string::npos && !joined.ends_with('/'))
    return joined;
  fs::path out;
  for (const fs::path& part : fs::path(base) / path) {
    std::error_code missing;
    if (part == "..") {
      const fs::path real = fs::canonical(out, missing);
      out = missing ? out / part : real.parent_path();
    } else if (part != "." && !part.empty()) {
      out /= part;
    }
  }
  return out;
}

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

/// The deepest folder above both, ending in a slash. An empty `a` means no constraint yet.
std::string common_folder(const std::string& a, const std::string& b) {
  return a.empty() ? b : folder_of({a.begin(), std::ranges::mismatch(a, b).in1});
}

void expand_braces(const std::string& pattern, std::vector<std::string>& out) {
  constexpr std::size_t kMostAlternatives = 4096;
  for (std::size_t close = pattern.find('}'); close != std::string::npos; close = pattern.find('}', close + 1)) {
    const std::size_t open = pattern.rfind('{', close);
    if (open == std::string::npos || pattern.find(',', open) > close || pattern.find('}', open) < close) continue;
    for (std::size_t start = open + 1; start <= close;) {
      const std::size_t end = std::min(pattern.find(',', start), close);
      expand_braces(pattern.substr(0, open) + pattern.substr(start, end - start) + pattern.substr(close + 1), out);
      start = end + 1;
    }
    return;
  }
  if (out.size() == kMostAlternatives)
    throw Invalid("the braces give over {} patterns; use * instead", kMostAlternatives);
  out.push_back(pattern);
}

/// A folder, and what has to match below it.
struct Glob {
  std::string folder;
  std::vector<std::string> parts;
};

/// A name that exists is itself, whatever characters it holds; a folder means everything below it.
Glob split_glob(const std::string& pattern, const std::string& base) {
  Glob glob;
  fs::path fixed = base;
  for (const fs::path& part : fs::path(pattern)) {
    const bool wild = part.native().find_first_of("*?[") != std::string::npos && !exists(fixed / part);
    if (glob.parts.empty() && !wild) {
      fixed /= part;
    } else if (!part.empty() && part != ".") {
      if (part != "**" || glob.parts.empty() || glob.parts.back() != "**") glob.parts.push_back(part);
    }
  }
  glob.folder = resolved(base, fixed.native());
  std::error_code unreadable;
  if (glob.parts.empty() && !fs::is_directory(glob.folder, unreadable)) return glob;
  if (glob.parts.empty()) glob.parts.emplace_back("**");
  if (glob.parts.back() == "**") glob.parts.emplace_back("*");
  if (!glob.folder.ends_with('/')) glob.folder += '/';
  return glob;
}

class Walker {
 public:
  Walker(Matches& matches, const PathGuard& guard) : matches_(matches), guard_(guard) {}

  void walk(const Glob& glob) {
    guard_(glob.folder);
    if (!exists(glob.folder)) return;
    if (glob.parts.empty()) {
      matches_.files.add(glob.folder, require_file(glob.folder));
    } else {
      visit(glob.folder, glob.parts);
    }
  }

  FileList near_misses;

 private:
  void visit(const std::string& folder, std::span<const std::string> parts) {
    const bool any_depth = parts.front() == "**";
    const auto here = any_depth ? parts.subspan(1) : parts;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
      stop_if_interrupted();
      const std::string& path = entry->path().native();
      const char* const name = path.c_str() + folder.size();
      const bool matches = fnmatch(here.front().c_str(), name, FNM_PERIOD) == 0;
      if (std::error_code dangling; entry->is_directory(dangling)) {
        if (any_depth && *name != '.') descend(*entry, parts);
        if (matches && here.size() > 1) descend(*entry, here.subspan(1));
      } else if (here.size() == 1 && matches) {
        if (entry->is_symlink()) guard_(path);
        if (!entry->is_other(dangling)) matches_.files.add(path, require_file(path));
      } else if (here.size() == 1 && fnmatch(here.front().c_str(), name, FNM_PERIOD | FNM_CASEFOLD) == 0) {
        near_misses.add(path, {});
      }
    }
    if (error) throw Invalid("cannot list {}: {}", folder, error.message());
  }

  void descend(const fs::directory_entry& entry, std::span<const std::string> parts) {
    const std::string folder = entry.path().native() + '/';
    if (is_output_folder(folder)) return;
    if (entry.is_symlink()) {
      // A link back to a folder that is being walked would never end.
      for (fs::path above = entry.path().parent_path(); above.has_relative_path(); above = above.parent_path()) {
        if (fs::equivalent(above, entry.path())) return;
      }
      guard_(folder);
    }
    visit(folder, parts);
  }

  Matches& matches_;
  const PathGuard& guard_;
};

/// One alternative's near miss may be another's match, so they are counted only at the end.
void count_near_misses(FileList& near, Matches& matches) {
  near.sort();
  std::int64_t next = 0;
  for (std::int64_t i = 0; i < near.size(); ++i) {
    const std::string path = near.path(i);
    while (next < matches.files.size() && matches.files.path(next) < path) ++next;
    if (next < matches.files.size() && matches.files.path(next) == path) continue;
    if (matches.near_misses++ == 0) matches.first_near_miss = path;
  }
}

/// Gives each line and its number, holding only a block of the text at a time.
void for_each_line(const std::string& path, const std::function<void(std::size_t, std::string_view)>& visit) {
  constexpr std::size_t kLongestLine = 1 << 16;
  std::size_t number = 0;
  std::string text;
  const auto give = [&](std::size_t length) {
    for (const std::string_view line : split_lines({text.data(), length})) visit(++number, line);
    text.erase(0, length);
  };
  read_in_blocks(path, [&](std::string_view block) {
    if (block.find('\0') != std::string_view::npos)
      throw Invalid("the list holds NUL bytes; save it as UTF-8, one path a line");
    text += block;
    // A last CR may be half of a CRLF.
    give(std::string_view(text).substr(0, text.size() - (text.ends_with('\r') ? 1 : 0)).find_last_of("\r\n") + 1);
    if (text.size() > kLongestLine) throw Invalid("line {} is too long for a path; give one path a line", number + 1);
  });
  give(text.size());
}

/// Empty for a blank line.
std::string listed_path(std::string_view line, const std::string& base) {
  std::string_view bare = trim(line);
  if (bare.size() > 1 && bare.starts_with('"') && bare.ends_with('"')) bare = bare.substr(1, bare.size() - 2);
  if (bare.empty()) return {};
  // Padding and quotes belong to the name only where a file is really called that.
  return resolved(base, bare != line && !exists(resolved(base, line)) ? bare : line);
}

std::string advice_for(const std::string& pattern, const std::string& base, const FileList& near_misses) {
  if (near_misses.size() > 0)
    return fmt::format("letter case counts, and {} differs only in that", near_misses.path(0));
  if (pattern.find('\\') != std::string::npos) return "separate folders with /";
  if (pattern.starts_with('~')) return "~ is not expanded here, so write the full path";
  if (pattern.find('{') != std::string::npos && pattern.find(',') == std::string::npos) {
    return "if the braces hold a variable, define it in \"vars\"";
  }
  return pattern.starts_with('/') ? "check the path" : fmt::format("check the path, which is relative to {}", base);
}

}  // namespace

struct stat require_file(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) throw Invalid("cannot read {}: {}; check the path", path, errno_text());
  if (!S_ISREG(status.st_mode)) throw Invalid("{} is not a regular file; name a file", path);
  return status;
}

Matches match_files(std::span<const std::string> patterns, const std::string& base, const PathGuard& guard) {
  std::vector<std::vector<Glob>> globs;
  std::string root;
  for (const std::string& pattern : patterns) {
    std::vector<std::string> alternatives;
    if (exists(fs::path(base) / pattern)) {
      alternatives.push_back(pattern);
    } else {
      expand_braces(pattern, alternatives);
    }
    globs.emplace_back();
    for (const std::string& alternative : alternatives) {
      root = common_folder(root, folder_of(globs.back().emplace_back(split_glob(alternative, base)).folder));
    }
  }
  Matches matches;
  matches.files.name_from(root);
  Walker walker(matches, guard);
  for (std::size_t i = 0; i < patterns.size(); ++i) {
    const std::int64_t before = matches.files.size();
    for (const Glob& glob : globs[i]) walker.walk(glob);
    if (matches.files.size() == before) {
      throw Invalid("no file matches \"{}\"; {}", patterns[i], advice_for(patterns[i], base, walker.near_misses));
    }
  }
  matches.files.sort();
  count_near_misses(walker.near_misses, matches);
  return matches;
}

FileList list_files(const std::string& list, const std::string& base, const PathGuard& guard, std::int64_t most) {
  FileList files;
  std::string root;
  std::string guarded_folder;
  for_each_line(list, [&](std::size_t number, std::string_view line) {
    stop_if_interrupted();
    const std::string path = listed_path(line, base);
    if (path.empty()) return;
    if (std::string folder = folder_of(path); folder != guarded_folder) {
      root = common_folder(root, folder);
      guard(guarded_folder = std::move(folder));
    }
    struct stat status{};
    const bool plain = lstat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
    if (S_ISLNK(status.st_mode)) guard(path);
    try {
      files.add(path, plain ? status : require_file(path));
    } catch (const Invalid& invalid) {
      throw Invalid("line {}: {}", number, invalid.what());
    }
    if (files.size() > most) throw Invalid("the list is over the limit of {}; split the batch", counted(most, "item"));
  });
  if (root.empty()) throw Invalid("the list is empty; give one path a line");
  files.name_from(root);
  return files;
}

}  // namespace triroute
