#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace triroute {

std::string lowercase(std::string_view text);
std::string_view trim(std::string_view text);

/// The lines of a text file, without a byte-order mark or line ends (LF, CRLF or CR).
std::vector<std::string_view> split_lines(std::string_view text);

std::string join(std::span<const std::string> words, std::string_view separator = ", ");

/// `did you mean "x"?` where one of `known` is near `word`, else `use one of: ...`.
std::string suggest(std::string_view word, std::span<const std::string_view> known);
std::string suggest(std::string_view word, std::span<const std::string> known);

/// `text` as valid UTF-8: each byte that is not becomes \xNN.
std::string as_utf8(std::string_view text);

/// As `as_utf8`, and control characters are escaped too, so that a terminal shows them instead of obeying them.
std::string printable(std::string_view text, bool keep_newlines = false);

/// "1 item", "1,000 items".
std::string counted(std::int64_t count, std::string_view noun);
std::string with_commas(std::int64_t number);

}  // namespace triroute
