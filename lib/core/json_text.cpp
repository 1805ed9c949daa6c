#include "core/json_text.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/text.hpp"

namespace triroute {

std::string json_quoted(std::string_view text) { return with_controls_escaped(nlohmann::json(as_utf8(text)).dump()); }

std::string with_controls_escaped(std::string json) {
  if (json.find('\x7F') == std::string::npos && json.find('\xC2') == std::string::npos) return json;
  std::string out;
  for (std::size_t i = 0; i < json.size(); ++i) {
    const bool c1 = json[i] == '\xC2' && static_cast<unsigned char>(json[i + 1]) < 0xA0;
    if (c1 || json[i] == '\x7F') {
      out += fmt::format("\\u{:04x}", static_cast<unsigned char>(json[c1 ? ++i : i]));
    } else {
      out += json[i];
    }
  }
  return out;
}

}  // namespace triroute
