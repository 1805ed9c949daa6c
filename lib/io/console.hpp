// What people read. Text is made printable on the way out, and a closed stream is not an error.
#pragma once

#include <string_view>

namespace triroute {

void print_out(std::string_view text);

/// To stdout as it is: for JSON, which escapes for itself.
void print_data(std::string_view text);

/// To stderr, in place of any progress line, and ending in a newline.
void print_message(std::string_view text);

/// Replaces the progress line, where stderr is a terminal. Empty text removes it.
void print_progress(std::string_view text);

}  // namespace triroute
