#include "core/keywords.hpp"

#include "core/text.hpp"

namespace triroute {

std::optional<std::size_t> find_keyword(std::span<const std::string_view> words, std::string_view text) {
  const std::string wanted = lowercase(trim(text));
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i] == wanted) return i;
  }
  return std::nullopt;
}

}  // namespace triroute
