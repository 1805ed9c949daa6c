// The command line as `man` and the shells see it, read off the parser.
#pragma once

#include <CLI/CLI.hpp>
#include <span>
#include <string>

namespace triroute {

/// As roff.
std::string manual_page(const CLI::App& app);

/// What may stand as the last of `words`, which follow `triroute`: either a line of WORD, tab, MEANING for each
/// candidate, or the one line `:files` or `:folders`. The shell picks those that match.
std::string completions(const CLI::App& app, std::span<char*> words);

inline bool is_listed(const CLI::Option* option) { return !option->get_group().empty(); }

}  // namespace triroute
