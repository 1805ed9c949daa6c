#pragma once

#include <string>
#include <string_view>

namespace triroute {

/// `text` as a JSON string, quotes included. Bytes that are not UTF-8 are spelled \xNN.
std::string json_quoted(std::string_view text);

}  // namespace triroute
