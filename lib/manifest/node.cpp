#include "manifest/node.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "core/parse.hpp"
#include "core/text.hpp"

namespace triroute {
namespace {

std::string shown(const nlohmann::json& value) {
  if (value.is_structured()) return value.is_array() ? "a list" : "an object";
  const std::string text = value.dump();
  return text.size() <= 60 ? text : text.substr(0, 60) + "...";
}

nlohmann::json with_vars(const nlohmann::json& value, const Vars& vars) {
  if (value.is_string()) return Pattern(value.get_ref<const std::string&>(), vars).text();
  nlohmann::json copy = value;
  if (value.is_structured()) {
    for (nlohmann::json& element : copy) element = with_vars(element, vars);
  }
  return copy;
}

}  // namespace

Node::Node(const Node& parent, const nlohmann::json& value, std::string_view step)
    : document_(parent.document_), value_(&value), path_(parent.path_) {
  if (!path_.empty() && !step.starts_with('[')) path_ += '.';
  path_ += step;
}

std::string Node::place() const { return path_.empty() ? document_->name : document_->name + ": " + path_; }

bool Node::is_string() const { return value_->is_string(); }
bool Node::is_number() const { return value_->is_number(); }
bool Node::is_array() const { return value_->is_array(); }
bool Node::is_object() const { return value_->is_object(); }

void Node::require(bool holds, std::string_view wanted) const {
  if (!holds) fail("expected {}, found {}", wanted, shown(*value_));
}

void Node::allow_keys(std::initializer_list<std::string_view> known,
                      std::span<const std::string_view> also_known) const {
  require(is_object(), "an object in { }");
  for (auto member = value_->begin(); member != value_->end(); ++member) {
    const std::string& key = member.key();
    if (std::ranges::count(known, key) + std::ranges::count(also_known, key) > 0) continue;
    std::vector<std::string_view> all(known);
    all.insert(all.end(), also_known.begin(), also_known.end());
    Node(*this, *member, key).fail("unknown key \"{}\"; {}", key, suggest(key, all));
  }
}

std::optional<Node> Node::find(std::string_view key) const {
  require(is_object(), "an object in { }");
  const auto member = value_->find(key);
  if (member == value_->end() || member->is_null()) return std::nullopt;
  return Node(*this, *member, key);
}

Node Node::operator[](std::string_view key) const {
  if (std::optional<Node> member = find(key)) return *std::move(member);
  fail("the key \"{}\" is missing; add it", key);
}

std::vector<std::pair<std::string, Node>> Node::members() const {
  require(is_object(), "an object in { }");
  std::vector<std::pair<std::string, Node>> out;
  out.reserve(value_->size());
  for (auto member = value_->begin(); member != value_->end(); ++member) {
    out.emplace_back(member.key(), Node(*this, *member, member.key()));
  }
  return out;
}

std::vector<Node> Node::elements() const {
  require(is_array(), "a list in [ ]");
  std::vector<Node> out;
  out.reserve(value_->size());
  for (const nlohmann::json& element : *value_) out.push_back(Node(*this, element, fmt::format("[{}]", out.size())));
  return out;
}

std::vector<Node> Node::one_or_many() const { return is_array() ? elements() : std::vector{*this}; }

std::string Node::raw_text() const {
  require(is_string() || is_number() || value_->is_boolean(), "a string in \" \"");
  std::string text = is_string() ? value_->get<std::string>() : value_->dump();
  if (text.find('\0') != std::string::npos) fail("a NUL character cannot be part of a name, path or argument");
  return text;
}

std::string Node::text() const { return pattern({}).text(); }

Pattern Node::pattern(std::span<const Placeholder> allowed) const { return {raw_text(), document_->vars, allowed}; }

std::string Node::path() const {
  const std::string given = text();
  if (given.empty()) fail("the path is empty");
  return std::filesystem::path(document_->folder) / given;
}

double Node::number(double least, double most) const {
  double number = 0;
  if (is_string()) {
    const std::string filled = text();
    const std::optional<double> parsed = parse_number<double>(trim(filled));
    if (!parsed) fail("expected a number, found \"{}\"", filled);
    number = *parsed;
  } else {
    require(is_number(), "a number");
    number = value_->get<double>();
  }
  if (!std::isfinite(number)) fail("expected a finite number, found {}", number);
  if (number < least) fail("{} is too small; the least allowed is {}", number, least);
  if (number > most) {
    const bool whole = most == std::floor(most) && most < 1e15;
    fail("{} is too large; the limit is {}", number,
         whole ? with_commas(static_cast<std::int64_t>(most)) : fmt::format("{}", most));
  }
  return number;
}

std::int64_t Node::integer(std::int64_t least, std::int64_t most) const {
  constexpr std::int64_t kExact = std::int64_t{1} << 53;
  const double value = number(std::max(least, -kExact), std::min(most, kExact));
  if (value != std::floor(value)) fail("expected a whole number, found {}", value);
  return static_cast<std::int64_t>(value);
}

bool Node::boolean() const {
  require(value_->is_boolean() || is_string(), "true or false");
  return choice(keywords("false", "true")) == 1;
}

std::size_t Node::choice(std::span<const std::string_view> words) const {
  const std::string word = text();
  if (const auto index = find_keyword(words, word)) return *index;
  fail("unknown value \"{}\"; {}", word, suggest(word, words));
}

std::string Node::canonical(std::span<const std::string_view> keys) const {
  nlohmann::json kept = nlohmann::json::object();
  for (const std::string_view key : keys) {
    if (const auto member = find(key)) kept[std::string(key)] = with_vars(member->json(), document_->vars);
  }
  return kept.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace triroute
