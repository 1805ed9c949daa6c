#include "work/pattern.hpp"

#include <algorithm>

namespace triroute {
namespace {

/// The name in a leading `{name}`, or nothing.
std::string_view leading_name(std::string_view text) {
  if (!text.starts_with('{')) return {};
  const std::size_t end = text.find_first_of("{}", 1);
  return end != std::string_view::npos && text[end] == '}' ? text.substr(1, end - 1) : std::string_view();
}

}  // namespace

Pattern::Pattern(std::string_view text, const Vars& vars, std::span<const Placeholder> allowed) {
  const auto append = [&](std::string_view literal) {
    if (parts_.empty() || !std::holds_alternative<std::string>(parts_.back())) parts_.emplace_back(std::string());
    std::get<std::string>(parts_.back()) += literal;
  };
  const auto is_known = [&](std::string_view name) {
    return vars.contains(name) || std::ranges::count(kKeywords<Placeholder>, name) > 0;
  };
  while (!text.empty()) {
    const std::string_view name = leading_name(text);
    const std::string_view escaped = text.starts_with("{{") ? leading_name(text.substr(1)) : std::string_view();
    const auto hole = std::ranges::find(allowed, name, name_of<Placeholder>);
    std::size_t used = name.size() + 2;
    if (is_known(escaped) && text.substr(escaped.size() + 3).starts_with('}')) {
      append(text.substr(1, escaped.size() + 2));
      used = escaped.size() + 4;
    } else if (hole != allowed.end()) {
      parts_.emplace_back(*hole);
    } else if (const auto variable = vars.find(name); variable != vars.end()) {
      append(variable->second);
    } else {
      used = std::min(text.find('{', 1), text.size());
      append(text.substr(0, used));
    }
    text.remove_prefix(used);
  }
}

bool Pattern::has(Placeholder placeholder) const { return std::ranges::count(parts_, Part(placeholder)) > 0; }

std::string Pattern::fill(const std::function<std::string(Placeholder)>& value_of) const {
  std::string out;
  for (const Part& part : parts_) {
    if (const auto* literal = std::get_if<std::string>(&part)) {
      out += *literal;
    } else {
      out += value_of(std::get<Placeholder>(part));
    }
  }
  return out;
}

std::string Pattern::text() const {
  return fill([](Placeholder placeholder) { return fmt::format("{{{}}}", name_of(placeholder)); });
}

}  // namespace triroute
