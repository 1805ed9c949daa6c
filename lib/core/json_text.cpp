#include "core/json_text.hpp"

#include <nlohmann/json.hpp>

#include "core/text.hpp"

namespace triroute {

std::string json_quoted(std::string_view text) { return nlohmann::json(as_utf8(text)).dump(); }

}  // namespace triroute
