#pragma once

#include <string>
#include <string_view>

namespace triroute {

/// `text` as a JSON string, quotes included. Bytes that are not UTF-8 are spelled \xNN.
std::string json_quoted(std::string_view text);

/// JSON lets DEL and the C1 controls stand for themselves, but a terminal obeys them. This spells them \u00NN.
std::string with_controls_escaped(std::string json);

}  // namespace triroute
