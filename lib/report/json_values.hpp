// JSON values as reports spell them: unknown is null, text is valid UTF-8, and numbers carry no rounding dust.
#pragma once

#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>

#include "core/json_text.hpp"
#include "core/text.hpp"

namespace triroute::json_values {

using Json = nlohmann::ordered_json;

inline Json number(std::optional<double> value) {
  if (!value || !std::isfinite(*value)) return nullptr;
  std::array<char, 32> digits{};
  double rounded = 0;
  std::from_chars(digits.data(),
                  std::to_chars(digits.begin(), digits.end(), *value, std::chars_format::general, 12).ptr, rounded);
  return rounded == std::floor(rounded) && std::abs(rounded) < 1e15 ? Json(static_cast<std::int64_t>(rounded))
                                                                    : Json(rounded);
}

inline Json text(std::string_view value) { return as_utf8(value); }
inline Json text_or_null(std::string_view value) { return value.empty() ? Json() : text(value); }

template <typename Values, typename Convert>
Json list(const Values& values, Convert convert) {
  Json array = Json::array();
  for (const auto& value : values) array.push_back(convert(value));
  return array;
}

/// An object, without the detour through arrays that a braced list takes.
class Object {
 public:
  Object& operator()(std::string_view key, Json value) {
    members_.emplace_back(as_utf8(key), std::move(value));
    return *this;
  }

  /// Leaves the object empty.
  operator Json() {
    Json object = Json::object();
    auto& members = object.get_ref<Json::object_t&>();
    // Its keys are const, so growing it would copy every value.
    members.reserve(members_.size());
    for (auto& [key, value] : members_) members.emplace_back(std::move(key), std::move(value));
    return object;
  }

 private:
  std::vector<std::pair<std::string, Json>> members_;
};

inline std::string document(const Json& root) { return with_controls_escaped(root.dump(2)) + '\n'; }

}  // namespace triroute::json_values
