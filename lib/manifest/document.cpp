#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "io/file.hpp"
#include "manifest/node.hpp"

namespace triroute {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kLargestDocument = std::size_t{256} << 20;
constexpr std::size_t kDeepestNesting = 64;

/// The likely fix for the parser's complaint `cause` at the end of `before`.
std::string_view syntax_advice(std::string_view cause, std::string_view before) {
  const auto says = [&](std::string_view words) { return cause.find(words) != std::string_view::npos; };
  if (trim(before).empty()) return "the file is empty; `triroute init` writes a manifest to start from";
  if (before.starts_with("\xFF") || before.starts_with("\xFE") || says("UTF-8")) return "save the file as UTF-8";
  if (says("unexpected end of input")) return "close each open { and [";
  if (says("overflow")) return "use a smaller number";
  if (says("backslash") || says("'\\u'")) return "write a backslash as \\\\, or use / in paths";
  if (says("missing closing quote") || says("control character")) return "close the string with \" on the same line";
  if (says("invalid literal")) return "put keys and strings in straight double quotes; comments start with //";
  if (says("unexpected '}'") || says("unexpected ']'")) {
    if (trim(before.substr(0, before.size() - 1)).ends_with(',')) return "remove the comma before it";
    return "check that each { and [ is closed by its own kind, and that each key has a value";
  }
  if (says("expected ':'")) return "put a colon after the key";
  if (says("expected end of input")) return "remove what follows the closing }";
  return "a comma is probably missing before it";
}

/// Builds the tree, refusing what the library's own builder would let pass: duplicate keys and any depth.
class TreeBuilder final : public nlohmann::json_sax<Json> {
 public:
  TreeBuilder(Json& root, std::string_view text, const std::string& name) : next_(&root), text_(text), name_(name) {}

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override { return add(value); }
  bool number_float(number_float_t value, const string_t& digits) override {
    return holds_text() && digits != Json(value).dump() ? add(digits) : add(value);
  }
  bool string(string_t& value) override { return add(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(Json::object()); }
  bool start_array(std::size_t /*size*/) override { return open(Json::array()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& key) override {
    const auto [member, is_new] = open_.back().value->get_ref<Json::object_t&>().try_emplace(key);
    open_.back().key = member->first;
    if (!is_new) throw Invalid("{}: {}: duplicate key \"{}\"; keep only one of them", name_, path(), key);
    next_ = &member->second;
    return true;
  }

  bool parse_error(std::size_t position, const std::string& /*token*/, const Json::exception& error) override {
    const std::string_view before = text_.substr(0, position);
    const std::string_view lead = before.substr(0, before.size() - 1);
    std::string_view cause = error.what();
    const std::size_t detail = cause.find(" - ");
    cause.remove_prefix(detail != std::string_view::npos ? detail + 3 : cause.find("] ") + 2);
    cause = cause.substr(0, std::min(cause.find("; last read"), cause.find("; expected '[', '{'")));
    throw Invalid("{}: line {}, column {}: not valid JSON: {}; {}", name_, std::ranges::count(lead, '\n') + 1,
                  before.size() - (lead.rfind('\n') + 1), cause.substr(0, 120), syntax_advice(cause, before));
  }

 private:
  struct Level {
    Json* value;
    std::string_view key;
  };

  /// A variable, an argument and a setting of the environment are passed on as they were typed: 3.10 is not 3.1.
  bool holds_text() const {
    if (open_.size() == 2) return open_[0].key == "vars";
    return open_.size() == 4 && open_[0].key == "jobs" && (open_[2].key == "argv" || open_[2].key == "env");
  }

  bool add(Json value) {
    if (!open_.empty() && open_.back().value->is_array()) next_ = &open_.back().value->emplace_back();
    *next_ = std::move(value);
    return true;
  }

  bool open(Json container) {
    if (open_.size() == kDeepestNesting) {
      throw Invalid("{}: {}...: nested deeper than the limit of {} levels", name_, path().substr(0, 40),
                    kDeepestNesting);
    }
    add(std::move(container));
    open_.push_back({next_, {}});
    return true;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  std::string path() const {
    std::string out;
    for (const Level& level : open_) {
      out += level.value->is_array() ? fmt::format("[{}]", std::max<std::size_t>(level.value->size(), 1) - 1)
                                     : fmt::format("{}{}", out.empty() ? "" : ".", level.key);
    }
    return out;
  }

  Json* next_;
  std::vector<Level> open_;
  std::string_view text_;
  const std::string& name_;
};

}  // namespace

Document Document::read(const std::string& path) {
  std::string text;
  try {
    text = read_text(path, kLargestDocument);
  } catch (const Error& error) {
    throw Invalid("{}; check the path", error.what());
  }
  // A pipe has no folder of its own.
  const auto folder = std::filesystem::is_regular_file(path) && !path.starts_with("/dev/")
                          ? std::filesystem::canonical(std::filesystem::absolute(path).parent_path())
                          : std::filesystem::current_path();
  return parse(text, path, folder);
}

Document Document::parse(std::string_view text, std::string name, std::string folder) {
  auto root = std::make_shared<Json>();
  TreeBuilder builder(*root, text, name);
  Json::sax_parse(text, &builder, Json::input_format_t::json, /*strict=*/true, /*ignore_comments=*/true);
  return {.name = std::move(name), .folder = std::move(folder), .root = std::move(root)};
}

}  // namespace triroute
