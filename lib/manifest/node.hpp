// Reading JSON that people wrote: every complaint is an Invalid that names the file, the JSON path and the likely fix.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/keywords.hpp"
#include "work/pattern.hpp"

namespace triroute {

/// A parsed file. Comments, a byte-order mark and CRLF are fine; duplicate keys and deep nesting are not.
struct Document {
  std::string name;    ///< as the user gave it
  std::string folder;  ///< absolute: its paths are relative to this
  std::shared_ptr<const nlohmann::json> root;
  Vars vars;  ///< filled into every string as it is read

  static Document read(const std::string& path);
  static Document parse(std::string_view text, std::string name, std::string folder);
};

/// A value in a document, which has to outlive it.
class Node {
 public:
  explicit Node(const Document& document) : document_(&document), value_(document.root.get()) {}

  /// "photos.json: jobs[1].ops[0]".
  std::string place() const;

  template <typename... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
    throw Invalid("{}: {}", place(), fmt::format(format, std::forward<Args>(args)...));
  }

  bool is_string() const;
  bool is_number() const;
  bool is_array() const;
  bool is_object() const;

  /// Fails unless this is an object with no key outside `known` and `also_known`.
  void allow_keys(std::initializer_list<std::string_view> known,
                  std::span<const std::string_view> also_known = {}) const;
  /// Nothing where the key is absent or null.
  std::optional<Node> find(std::string_view key) const;
  Node operator[](std::string_view key) const;
  std::vector<std::pair<std::string, Node>> members() const;
  std::vector<Node> elements() const;
  /// An array's elements, or any other value as a list of one.
  std::vector<Node> one_or_many() const;

  /// A string as it was written, or a number or boolean as JSON writes it.
  std::string raw_text() const;
  /// As `raw_text`, with variables filled in.
  std::string text() const;
  Pattern pattern(std::span<const Placeholder> allowed) const;
  /// An absolute path.
  std::string path() const;

  /// Numbers and booleans may also be strings, so that they can come from a variable: "{size}".
  double number(double least = std::numeric_limits<double>::lowest(),
                double most = std::numeric_limits<double>::max()) const;
  std::int64_t integer(std::int64_t least, std::int64_t most) const;
  bool boolean() const;

  template <typename Enum>
  Enum keyword() const {
    return static_cast<Enum>(choice(kKeywords<Enum>));
  }
  /// The position of this string among `words`, ignoring case.
  std::size_t choice(std::span<const std::string_view> words) const;

  /// This object with only `keys`, as compact JSON with sorted keys and variables filled in.
  std::string canonical(std::span<const std::string_view> keys) const;

  const nlohmann::json& json() const { return *value_; }
  const Document& document() const { return *document_; }

 private:
  Node(const Node& parent, const nlohmann::json& value, std::string_view step);
  void require(bool holds, std::string_view wanted) const;

  const Document* document_;
  const nlohmann::json* value_;
  std::string path_;
};

}  // namespace triroute
