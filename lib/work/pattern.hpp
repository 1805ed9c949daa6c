#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "core/keywords.hpp"

namespace triroute {

enum class Placeholder { index, stem, name, path, tensor, input, inputs, output, outputs, meta, results };
template <>
inline constexpr auto kKeywords<Placeholder> =
    keywords("index", "stem", "name", "path", "tensor", "input", "inputs", "output", "outputs", "meta", "results");

using Vars = std::map<std::string, std::string, std::less<>>;

/// Text with holes that are filled item by item. What fills a hole, or comes from a variable, is never read again.
class Pattern {
 public:
  using Part = std::variant<std::string, Placeholder>;

  Pattern() = default;
  /// `{name}` becomes a variable's value or one of the `allowed` holes, `{{name}}` becomes `{name}`, and all other
  /// braces stay as they are.
  Pattern(std::string_view text, const Vars& vars, std::span<const Placeholder> allowed = {});

  const std::vector<Part>& parts() const { return parts_; }
  bool has(Placeholder placeholder) const;
  std::string fill(const std::function<std::string(Placeholder)>& value_of) const;
  /// With each hole shown as `{name}`.
  std::string text() const;

 private:
  std::vector<Part> parts_;
};

}  // namespace triroute
