#include "pipeline/fixture_text.hpp"

#include <sstream>

#include "core/error.hpp"

namespace triroute {
namespace {

using namespace json_values;

constexpr std::size_t kLineWidth = 120;

std::string label(const Json& parent, const std::string& key) {
  return parent.is_object() ? Json(key).dump() + ": " : "";
}

/// Gives up, with too long a line, as soon as it is past `room`.
std::string on_one_line(const Json& value, std::size_t room) {
  if (!value.is_structured()) return value.dump();
  std::string line = value.is_object() ? "{" : "[";
  for (const auto& [key, member] : value.items()) {
    if (line.size() > room) break;
    line += (line.size() > 1 ? ", " : "") + label(value, key) + on_one_line(member, room);
  }
  return line + (value.is_object() ? '}' : ']');
}

Json only(const Json& object, std::initializer_list<const char*> keys) {
  Json kept = Json::object();
  for (const char* key : keys) {
    if (object.contains(key) && !object[key].is_null()) kept[key] = object[key];
  }
  return kept;
}

}  // namespace

std::string laid_out(const Json& value, std::size_t indent) {
  std::string line = on_one_line(value, kLineWidth);
  if (!value.is_structured() || value.empty() || (indent > 0 && indent + line.size() <= kLineWidth)) return line;
  std::vector<std::string> members;
  for (const auto& [key, member] : value.items())
    members.push_back(std::string(indent + 2, ' ') + label(value, key) + laid_out(member, indent + 2));
  return fmt::format("{}\n{}\n{}{}", line.front(), join(members, ",\n"), std::string(indent, ' '), line.back());
}

Json usual_expectation(const Json& report) {
  if (!report.contains("exit")) return Object()("exit", static_cast<int>(Verdict::invalid));
  Json subset = only(report, {"verdict"});
  subset["items"] = only(report["items"], {"total", "completed", "failed", "published"});
  for (const char* figure : {"time", "energy"}) {
    if (!report[figure]["value"].is_null()) subset[figure] = only(report[figure], {"value"});
  }
  for (const Json& check : report["checks"]) {
    if (check["status"] != "skipped") subset["checks"].push_back(only(check, {"name", "job", "status"}));
  }
  subset["routes"] = list(report["routes"], [](const Json& route) {
    return only(route, {"job", "device", "runtime", "precision", "slot", "items"});
  });
  return Object()("exit", report["exit"])("report", std::move(subset));
}

std::string with_expectation(const std::string& fixture, const Json& expect) {
  std::istringstream stream(fixture);
  // The parser reads no further than a brace before it reports one.
  const auto position = [&] {
    return static_cast<std::size_t>(stream.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in));
  };
  std::size_t root = 0;
  std::optional<std::pair<std::size_t, std::size_t>> span;
  bool in_expect = false;
  const auto follow = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    using enum Json::parse_event_t;
    if (depth == 0 && event == object_start) root = position();
    if (depth == 1 && event == key) in_expect = parsed == "expect";
    if (depth == 1 && in_expect && event == object_start) span = {position() - 1, 0};
    if (depth == 1 && in_expect && event == object_end) span->second = position();
    return true;
  };
  const Json whole = Json::parse(stream, follow, /*allow_exceptions=*/true, /*ignore_comments=*/true);

  std::string written = laid_out(expect, 2);
  if (!span) {
    written = fmt::format("\n  \"expect\": {}{}", written, whole.empty() ? "" : ",");
    span = {root, root};
  }
  if (fixture.find("\r\n") != std::string::npos) {
    for (std::size_t at = 0; (at = written.find('\n', at)) != std::string::npos; at += 2) written.insert(at, "\r");
  }
  return fixture.substr(0, span->first) + written + fixture.substr(span->second);
}

}  // namespace triroute
