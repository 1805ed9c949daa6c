#include "pipeline/fixture_match.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace triroute {
namespace {

using namespace json_values;

constexpr std::size_t kNone = SIZE_MAX;

std::string brief(const Json& value) {
  constexpr std::size_t kLongest = 300;
  const std::string text = value.dump();
  return text.size() <= kLongest ? text : as_utf8(text.substr(0, kLongest)) + "...";
}

bool holds(const Json& wanted, const Json& found);

/// Pairs as many wanted elements as can be with found ones that hold them, by augmenting paths: a loose one may have
/// taken the only partner of a strict one.
class Pairing {
 public:
  Pairing(const Json& wanted, const Json& found)
      : wanted_(wanted),
        found_(found),
        partners_(wanted.size(), kNone),
        owners_(found.size(), kNone),
        visits_(found.size(), kNone) {
    for (std::size_t index = 0; index < wanted.size(); ++index) place(index, index);
  }

  std::size_t partner(std::size_t index) const { return partners_[index]; }
  bool complete() const { return std::ranges::count(partners_, kNone) == 0; }

  /// Gives an element that nothing holds the free one that is most like it, for the difference to be shown against.
  std::size_t take_nearest(std::size_t index) {
    constexpr int kMostTried = 200;
    std::pair<std::size_t, std::size_t> best{kNone, kNone};
    int tried = 0;
    for (std::size_t step = 0; step < found_.size() && tried < kMostTried; ++step) {
      const std::size_t other = (index + step) % found_.size();
      if (owners_[other] != kNone) continue;
      ++tried;
      if (const std::size_t away = distance(wanted_[index], found_[other]); away < best.first) best = {away, other};
    }
    if (best.second != kNone) owners_[best.second] = index;
    return best.second;
  }

 private:
  static std::size_t distance(const Json& wanted, const Json& found) {
    if (!wanted.is_object() || !found.is_object()) return 1;
    std::size_t total = 0;
    for (const auto& [key, value] : wanted.items()) {
      // Another job or check is not this one with other figures.
      if (!found.contains(key) || !holds(value, found[key])) total += key == "job" || key == "name" ? wanted.size() : 1;
    }
    return total;
  }

  bool place(std::size_t index, std::size_t search) {
    for (const bool displace : {false, true}) {
      for (std::size_t step = 0; step < found_.size(); ++step) {
        const std::size_t other = (index + step) % found_.size();
        if ((owners_[other] != kNone) != displace || visits_[other] == search || !holds(wanted_[index], found_[other]))
          continue;
        visits_[other] = search;
        if (displace && !place(owners_[other], search)) continue;
        owners_[other] = index;
        partners_[index] = other;
        return true;
      }
    }
    return false;
  }

  const Json& wanted_;
  const Json& found_;
  std::vector<std::size_t> partners_;
  std::vector<std::size_t> owners_;
  std::vector<std::size_t> visits_;  ///< the last search that reached each found element
};

bool holds(const Json& wanted, const Json& found) {
  if (wanted.is_object() && found.is_object()) {
    for (auto member = wanted.begin(); member != wanted.end(); ++member) {
      const auto other = found.find(member.key());
      if (other == found.end() || !holds(*member, *other)) return false;
    }
    return true;
  }
  if (wanted.is_array() && found.is_array() && !wanted.empty()) return Pairing(wanted, found).complete();
  if (!wanted.is_number() || !found.is_number()) return wanted == found;
  return std::abs(wanted.get<double>() - found.get<double>()) <= 1e-9 * std::abs(wanted.get<double>());
}

/// " (tiles, gpu0)": which route, check or decision an element is.
std::string identity(const Json& element) {
  std::vector<std::string> words;
  for (const char* key : {"name", "job", "device"}) {
    if (element.contains(key) && element[key].is_string()) words.push_back(element[key]);
  }
  return words.empty() ? "" : fmt::format(" ({})", join(words));
}

Match match_lists(const Json& wanted, const Json& found, const std::string& path) {
  Match result{.updated = Json::array()};
  Pairing pairing(wanted, found);
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    const std::size_t partner = pairing.partner(index) != kNone ? pairing.partner(index) : pairing.take_nearest(index);
    if (partner == kNone) {
      result.differences.push_back(
          fmt::format("{}: expected {} too, but the list has only {}", path, brief(wanted[index]), found.size()));
      continue;
    }
    Match element = match(wanted[index], found[partner], fmt::format("{}[{}]", path, partner));
    for (const std::string& difference : element.differences)
      result.differences.push_back(difference + identity(found[partner]));
    result.updated.push_back(std::move(element.updated));
  }
  // Work that has moved to a new route is the very change to be reviewed.
  if (path == "report.routes")
    result.updated = list(found, [&](const Json& route) { return match(wanted.front(), route, path).updated; });
  return result;
}

}  // namespace

Match match(const Json& wanted, const Json& found, const std::string& path) {
  if (holds(wanted, found)) return {.updated = wanted};
  if (wanted.is_array() && found.is_array() && !wanted.empty()) return match_lists(wanted, found, path);
  if (!wanted.is_object() || !found.is_object())
    return {{fmt::format("{}: expected {}, found {}", path, brief(wanted), brief(found))}, found};
  Match result{.updated = Json::object()};
  for (const auto& [key, value] : wanted.items()) {
    const std::string below = fmt::format("{}.{}", path, key);
    if (!found.contains(key)) {
      result.differences.push_back(fmt::format("{}: expected {}, but there is no such key", below, brief(value)));
      continue;
    }
    Match member = match(value, found[key], below);
    std::ranges::move(member.differences, std::back_inserter(result.differences));
    result.updated[key] = std::move(member.updated);
  }
  return result;
}

}  // namespace triroute
