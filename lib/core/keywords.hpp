// The words that manifests and reports use for the values of an enum.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "core/error.hpp"

namespace triroute {

/// Specialise with an array of words in the order of the enum's values, which count up from 0.
template <typename Enum>
inline constexpr std::array<std::string_view, 0> kKeywords{};

template <typename... Words>
constexpr auto keywords(Words... words) {
  return std::array<std::string_view, sizeof...(Words)>{words...};
}

template <typename Enum>
constexpr std::string_view name_of(Enum value) {
  return kKeywords<Enum>[static_cast<std::size_t>(value)];
}

/// The position of `text` among `words`, ignoring case.
std::optional<std::size_t> find_keyword(std::span<const std::string_view> words, std::string_view text);

template <typename Enum>
std::optional<Enum> parse_keyword(std::string_view text) {
  const auto index = find_keyword(kKeywords<Enum>, text);
  return index ? std::optional(static_cast<Enum>(*index)) : std::nullopt;
}

template <>
inline constexpr auto kKeywords<Verdict> = keywords("pass", "fail", "invalid", "refused", "error");

}  // namespace triroute
