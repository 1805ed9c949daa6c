// Users' text, made safe to set inside each kind of markup. Any bytes may be given.
#pragma once

#include <string>
#include <string_view>

namespace triroute {

/// For XML and HTML, in an element or an attribute. Line breaks and tabs stay.
std::string markup_text(std::string_view text);

/// For one line or table cell of GitHub's Markdown. A word that could be read as anything but itself is set as code,
/// which, unlike a backslash, also keeps it from becoming a link, a mention or an emoji.
std::string markdown_text(std::string_view text, bool in_table = false);

/// A fenced block that its text cannot end.
std::string markdown_block(std::string_view text);

}  // namespace triroute
